"""Example plugins for neurula. Importing this package registers its task with Gymnasium."""

import gymnasium

gymnasium.register(
    "example/Hover-v0",
    entry_point="neurula_example.hover:HoverEnv",
    vector_entry_point="neurula_example.hover:HoverVectorEnv",
    max_episode_steps=200,
    reward_threshold=180,
)
