"""Reading users' data and options, and what every fit shares. Internal."""

__all__: list[str] = []
