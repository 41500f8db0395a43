"""The built-in tasks. Importing this module registers them with Gymnasium and loads none."""

import gymnasium


def _register(name: str, family: str, limit: int, threshold: float | None = None) -> None:
    gymnasium.register(
        f"neurula/{name}-v0",
        entry_point=f"neurula.envs.{family}.env:{name}Env",
        vector_entry_point=f"neurula.envs.{family}.env:{name}VectorEnv",
        max_episode_steps=limit,
        reward_threshold=threshold,
    )


_register("Foraging", "foraging", 150)
_register("ForagingTwoZone", "foraging", 150)
_register("ForagingWaitToEat", "foraging", 150)
_register("BallThrow", "ball_throw", 10_000, threshold=9.5)
_register("DoublePole", "double_pole", 100_000, threshold=100_000)
