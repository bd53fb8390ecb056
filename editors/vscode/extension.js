// Starts `reusefix lsp`, and tells it the chosen interpreter and whether the workspace is trusted.
const os = require("os");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;
let environments;
let restarts = Promise.resolve();

function settings() {
  const python = environments?.getActiveEnvironmentPath().path ?? null;
  return { python, trusted: vscode.workspace.isTrusted };
}

function sendSettings() {
  return client?.sendNotification("workspace/didChangeConfiguration", { settings: settings() });
}

// The Python extension runs interpreters to inspect them, so it waits for trust.
async function followPythonExtension(context) {
  const python = vscode.extensions.getExtension("ms-python.python");
  if (python && vscode.workspace.isTrusted && !environments) {
    environments = (await python.activate()).environments;
    context.subscriptions.push(environments.onDidChangeActiveEnvironmentPath(sendSettings));
    await sendSettings();
  }
}

// One after the other: granting trust also changes the settings, and each asks for a restart.
function restart() {
  restarts = restarts.then(start, start);
  return restarts;
}

async function start() {
  await deactivate();
  const command = vscode.workspace.getConfiguration("reusefix").get("path");
  // Outside the workspace, so that no program in it can pass for reusefix.
  const server = { command, args: ["lsp"], options: { cwd: os.homedir() } };
  const documentSelector = [
    { language: "python", scheme: "file" },
    { language: "python", scheme: "untitled" },
    { language: "python", notebook: "*" },
  ];
  client = new LanguageClient("reusefix", "reusefix", server, {
    documentSelector,
    initializationOptions: settings,
  });
  try {
    await client.start();
  } catch {
    client = undefined;
    vscode.window.showErrorMessage("reusefix did not start. Install it, or set `reusefix.path`.");
  }
}

async function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("reusefix.restart", restart),
    vscode.workspace.onDidChangeConfiguration((e) => e.affectsConfiguration("reusefix") && restart()),
    vscode.workspace.onDidGrantWorkspaceTrust(async () => {
      await restart();
      await followPythonExtension(context);
    }),
  );
  await restart();
  await followPythonExtension(context);
}

async function deactivate() {
  const running = client;
  client = undefined;
  await running?.stop();
}

module.exports = { activate, deactivate };
