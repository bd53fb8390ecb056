import gym
import tensorflow as tf
from stable_baselines.common.policies import CnnLstmPolicy, MlpPolicy

screen, state = gym.spaces.Box(0, 255, (36, 36, 1)), gym.spaces.Box(-1, 1, (4,))
buttons, torques = gym.spaces.Discrete(3), gym.spaces.Box(-1, 1, (2,))
with tf.variable_scope("arm"):
    arm_step = MlpPolicy(None, state, torques, 1, 1, None)
    arm_train = MlpPolicy(None, state, torques, 1, 4, 4, reuse=True)
with tf.variable_scope("game"):
    game_step = CnnLstmPolicy(None, screen, buttons, 1, 1, 1, n_lstm=4)
    game_train = CnnLstmPolicy(None, screen, buttons, 1, 2, 2, n_lstm=4, reuse=True)
