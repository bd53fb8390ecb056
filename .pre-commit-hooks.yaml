- id: reusefix
  name: reusefix
  description: Find variable-reuse faults in TensorFlow and MXNet models. Runs none of your code.
  entry: reusefix check --force-exclude --format concise
  language: python
  types_or: [python, jupyter]
  require_serial: true
