"""How a result is printed."""


def show(name: str, **figures: float) -> None:
    print(f"{name:35}", *(f"{label} {_rounded(figure)}" for label, figure in figures.items()), sep="  ", flush=True)


def _rounded(figure: float) -> str:
    if figure >= 100:
        return f"{figure:,.0f}"
    if figure >= 10:
        return f"{figure:.2f}"
    return f"{figure:.4f}"
