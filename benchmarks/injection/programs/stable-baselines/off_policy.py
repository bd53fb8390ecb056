import gym
import tensorflow as tf
from stable_baselines.deepq.policies import MlpPolicy as QPolicy
from stable_baselines.sac.policies import MlpPolicy as SoftPolicy

state = gym.spaces.Box(-1, 1, (4,))
buttons, torques = gym.spaces.Discrete(3), gym.spaces.Box(-1, 1, (2,))
with tf.variable_scope("deepq"):
    acting = QPolicy(None, state, buttons, 1, 1, None)
    learning = QPolicy(None, state, buttons, 1, 1, None, reuse=True)
with tf.variable_scope("sac"):
    policy = SoftPolicy(None, state, torques)
    actions = tf.placeholder(tf.float32, [None, 2])
    _, sampled, _ = policy.make_actor(policy.processed_obs)
    replayed = policy.make_critics(policy.processed_obs, actions)
    imagined = policy.make_critics(policy.processed_obs, sampled, create_vf=False, reuse=True)
