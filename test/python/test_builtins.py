"""Each tensor builtin's values and gradients, at sizes that fill no vector or tile."""

from collections.abc import Callable

import pytest
import torch
from parity.comparison import Tolerance
from support.programs import Compile, Formula, check_formulas
from torch import Tensor

EXAMPLES = 3
TOLERANCES = {"*": Tolerance(absolute=1e-6, of_largest=1e-5)}


def normal(*shape: int) -> Tensor:
    return torch.randn(EXAMPLES, *shape)


def between(low: float, high: float) -> Tensor:
    return torch.empty(EXAMPLES, 3, 19).uniform_(low, high)


def on(expressions: str, **inputs: Tensor) -> list[Formula]:
    """A formula for each of the expressions, which semicolons separate."""
    return [Formula(expression.strip(), inputs) for expression in expressions.split(";")]


def maps() -> list[Formula]:
    return [
        *on(
            "-x; abs(x); floor(x); exp(x); expm1(x); tanh(x); erf(x); sigmoid(x)", x=between(-4, 4)
        ),
        *on("silu(x); softplus(x); x ** 2; x ** 3; clamp(x, -1, 2)", x=between(-4, 4)),
        *on("sin(x); cos(x); tanh(x); erf(x); sigmoid(x); softplus(x)", x=between(-200, 200)),
        *on("exp(-x); log(x); log1p(x); sqrt(x); rsqrt(x); 1 / x; x ** 1.5", x=between(0.01, 200)),
        *on("1e5 * expm1(x); 1e5 * log1p(x); 1e5 * tanh(x); 1e5 * erf(x)", x=between(-1e-5, 1e-5)),
        *on(
            "gelu(x); softmax(x); log_softmax(x); norm(x); sort(x); rank(floor(x))", x=normal(3, 23)
        ),
        *on("acos(x)", x=between(-0.99, 0.99)),
        *on("stop_gradient(x) * x; surrogate(floor(x), sin(x)); scale_gradient(x, 3)", x=normal(7)),
    ]


def pairs() -> list[Formula]:
    whole = {"x": normal(3, 19).round(), "y": normal(3, 19).round()}
    return [
        *on("x + y; x - y; x * y; x / (2 + abs(y)); atan2(x, y)", x=normal(3, 19), y=normal(3, 19)),
        *on("maximum(x, y); minimum(x, y); where(x < y, x * y, 2)", x=normal(3, 19), y=normal(19)),
        *on("x < y; x <= y; x > y; x >= y; x == y; x != y", **whole),
        *(
            Formula("x * y + sin(w * x)", {"x": normal(*x), "y": normal(*y)}, {"w": torch.randn(w)})
            for x, y, w in [
                ((), (), ()),
                ((33,), (), (33,)),
                ((5, 1), (1, 17), (5, 17)),
                ((5, 17), (5, 1), ()),
                ((4, 3, 5), (4, 1, 5), (5,)),
                ((2, 3, 4, 5), (3, 1, 1), (2, 1, 4, 1)),
            ]
        ),
    ]


def reductions() -> list[Formula]:
    formulas = [
        Formula(f"{reduce}(x{axis})", {"x": normal(5, 3, 21)})
        for reduce in ("sum", "mean", "max", "min")
        for axis in ("", ", axis = 0", ", axis = 1", ", axis = -1", ", axis = [0, 2]")
    ]
    for width in (1, 7, 64, 1001):
        formulas += on(
            "dot(x, y); max(x - 9, axis = -1) * y", x=normal(3, width), y=normal(3, width)
        )
    softmax = "exp(x - max(x, axis = 0)) / sum(exp(x - max(x, axis = 0)), axis = 0)"
    return formulas + on(f"argmax(x); x - mean(x); {softmax}", x=normal(9, 11))


def rearrangements() -> list[Formula]:
    formulas = on(
        """x[1]; x[-1, 2]; x[..., 20]; x[1:4]; x[:, 1:]; x[..., 3:20]; x[:, new, 0] * x;
        reshape(x, [21, 15]) * arange(15); sum(reshape(x, [5, -1, 7]), axis = -1);
        transpose(x); transpose(x, [1, 0, 2]); transpose(x, [2, 0, 1]);
        transpose(x[0]) * x[:3, 0, 0]; split(x, 3)[0] * split(x, 3)[2]; split(x, 5, axis = 0)[3];
        broadcast(x[:, :1], [2, 5, 4, 21]); x * tensor([1, -2, 0.5])[:, new]""",
        x=normal(5, 3, 21),
    )
    for axis in range(3):
        formulas += on(
            f"""shift(x, 2, axis = {axis}) * x; shift(exp(x), -1, axis = {axis});
            pad(cos(x), before = 2, after = 17, axis = {axis});
            concat([x, sin(x), x], axis = {axis})""",
            x=normal(5, 3, 21),
        )
    return formulas


def windows() -> list[Formula]:
    """Bounds on rows and on columns at once, at every place relative to the vectors."""
    return [
        formula
        for width, column in [(16, 6), (17, 10), (24, 14), (30, 11), (75, 37), (140, 3)]
        for formula in on(
            f"""x[0, {column}]; x[1:, {column}]; x[1:, 2:{column}]; transpose(x[1:, {column}:]);
            shift(shift(x, {column}, axis = 1), 1, axis = 0);
            shift(pad(x[:, :1], before = {column}, after = 3, axis = 1), 1, axis = 0)""",
            x=normal(3, width),
        )
    ]


def extremes() -> list[Formula]:
    guarded = "normalize(x * 1e{0} * (1 / stop_gradient(max(abs(x * 1e{0}), axis = -1))))"
    return on(f"{guarded.format(20)}; {guarded.format(-22)}", x=normal(3, 21)) + on(
        "abs(x) ** 1.5", x=normal(3, 21).relu()
    )


def gathers() -> list[Formula]:
    def tokens(*shape: int) -> Tensor:
        return torch.randint(5, (EXAMPLES, *shape))

    return [
        Formula("w[t]", {"t": tokens(23)}, {"w": torch.randn(5, 19)}),
        Formula("sin(w)[t]", {"t": tokens(2, 3)}, {"w": torch.randn(5, 32)}),
        Formula("w[t] * w[t]", {"t": tokens()}, {"w": torch.randn(5, 1)}),
        Formula("w[t[2:]]", {"t": tokens(9)}, {"w": torch.randn(5, 4)}),
        Formula("x[t]", {"x": normal(5, 19), "t": tokens(23)}),
        Formula("float(t)[:, new] * x * one_hot(t, 5)", {"x": normal(23, 5), "t": tokens(23)}),
    ]


def products() -> list[Formula]:
    formulas = []
    for m, k, n in [(1, 1, 1), (1, 37, 2), (7, 3, 17), (13, 65, 33), (50, 300, 97)]:
        formulas += [
            Formula("matmul(x, y)", {"x": normal(m, k), "y": normal(k, n)}),
            Formula("linear(x, w)", {"x": normal(m, k)}, {"w": torch.randn(n, k)}),
        ]
    return formulas + [
        Formula("matmul(w, x)", {"x": normal(9, 21)}, {"w": torch.randn(5, 9)}),
        Formula("matmul(x, matmul(w, w))", {"x": normal(2, 3, 9)}, {"w": torch.randn(9, 9)}),
        Formula("matmul(transpose(x), x)", {"x": normal(9, 21)}),
        Formula("silu(linear(x[:, 2:], w)) + x", {"x": normal(7, 19)}, {"w": torch.randn(19, 17)}),
    ]


def attentions() -> list[Formula]:
    formulas = [
        Formula("attention(q, k, v)", {"q": normal(t, *h), "k": normal(s, *h), "v": normal(s, *h)})
        for t, s, *h in [(1, 1, 1, 1), (5, 19, 3, 7), (33, 2, 2, 16), (50, 131, 2, 40)]
    ]
    shared_keys = {"k": torch.randn(9, 2, 6)}
    return formulas + [
        # These scores would overflow a plain exponential.
        Formula("attention(x, x, x, scale = 5)", {"x": normal(17, 2, 12)}),
        Formula("attention(q, k, k, scale = 0.7)", {"q": normal(4, 2, 6)}, shared_keys),
    ]


@pytest.mark.parametrize(
    "group",
    [maps, pairs, reductions, rearrangements, windows, extremes, gathers, products, attentions],
)
def test_builtins(
    group: Callable[[], list[Formula]], library: Compile, build_flags: list[str]
) -> None:
    check_formulas(group(), library, build_flags, TOLERANCES)
