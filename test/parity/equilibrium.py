"""TorchDEQ's reference cases: its solvers, and its gradients."""

import torch
from looplang import _runtime as runtime
from looplang.released import Values, require_fixed
from torch import Tensor

from parity.authors import load_weights
from parity.comparison import Tensors, in_folder
from parity.vector_case import Models, VectorCase, arguments

SOURCE = """
import std.deq, std.equilibrium
fn forward(dims) = {forward}
fn backward(dims) = {backward}
fn rule(f, z) = {rule}
solver case extends deq(d = {d}, Method = forward, relative = {relative}, differentiate = rule) {{
  readout p = p
}}
"""

# For each of TorchDEQ's solvers: the stdlib's method, the names of its arguments, the calls before
# the first residual, and the calls beyond `max_iter`.
METHODS = {
    "fixed_point_iter": ("DeqPicard", {"tau": "tau"}, 0, 0),
    "anderson": ("DeqAnderson", {"m": "memory", "lam": "ridge", "tau": "tau"}, 2, 0),
    "broyden": ("DeqBroyden", {"LBFGS_thres": "memory"}, 1, 1),
}
FORWARD = {"solver": "fixed_point_iter", "max_iter": 40, "tol": 1e-3, "stop_mode": "abs"}
BACKWARD = FORWARD | {"tol": 1e-6}


class Solve:
    """One call of a TorchDEQ solver."""

    def __init__(self, settings: Values) -> None:
        require_fixed(settings, {"return_final": False, "ls": False})
        self.settings = settings
        self.name, self.names, self.warmup, extra = METHODS[settings["solver"]]
        self.calls = settings["max_iter"] + extra
        self.relative = settings["stop_mode"] == "rel"

    def method(self) -> str:
        given = {ours: self.settings.get(theirs) for theirs, ours in self.names.items()}
        if self.name == "DeqBroyden":
            given["memory"] = given["memory"] or self.settings["max_iter"]
        chosen = {name: value for name, value in given.items() if value is not None}
        return f"{self.name}(dims, {arguments(chosen)})"

    def batch_stops(self, residuals: list[Tensor]) -> bool:
        """TorchDEQ stops all the examples together."""
        tolerance, worst = self.settings["tol"], residuals[-1].max().item()
        recent = torch.stack(residuals[-30:])
        level = len(residuals) > 30 and recent.max() < 1.3 * recent.min()
        return worst < tolerance or (
            self.name == "DeqBroyden" and worst < 3 * tolerance and bool(level)
        )

    def trace(self, model: runtime.Model, x: Tensor, start: Tensor) -> Tensors:
        slots = runtime.Slots(model, {"x": x}, {"z": start})
        points, absolute, relative, judged = [], [], [], []
        for call in range(self.calls):
            points.append(slots.state("z").clone())
            slots.step()
            results = slots.read()
            if call < self.warmup:
                continue
            # The model measures one kind of residual, and the other follows from it.
            judged.append(results.states["search.residual"])
            image = results.states["z"] if self.name == "DeqPicard" else results.readouts["p"]
            size = image.norm(dim=-1) + 1e-9
            absolute.append(judged[-1] * size if self.relative else judged[-1])
            relative.append(judged[-1] if self.relative else judged[-1] / size)
            if self.batch_stops(judged):
                break
        first_step = self.warmup + (self.name != "DeqBroyden")
        return {
            "points": torch.stack(points),
            "abs": torch.stack(absolute),
            "rel": torch.stack(relative),
            "result": results.readouts["answer"],
            "best_step": torch.stack(judged).argmin(0) + first_step,
        }


def direction(case: Values, prefix: str, defaults: Values) -> Solve:
    return Solve(
        defaults | {k.removeprefix(prefix): v for k, v in case.items() if k.startswith(prefix)}
    )


class EquilibriumCase(VectorCase):
    renamed = {"weights/W": "weights/layer.weight"}

    def forward_solves(self) -> dict[str, Solve]:
        solvers, gradients = self.description["solver_cases"], self.description["gradient_cases"]
        return {name: Solve(FORWARD | case) for name, case in solvers.items()} | {
            name: direction(case, "f_", FORWARD) for name, case in gradients.items()
        }

    def sources(self) -> dict[str, str]:
        sources = {}
        for name, forward in self.forward_solves().items():
            case = self.description["gradient_cases"].get(name, {})
            backward = direction(case, "b_", BACKWARD)
            if case.get("ift") or case.get("hook_ift"):
                settings = {
                    "calls": backward.calls,
                    "tolerance": backward.settings["tol"],
                    "relative": backward.relative,
                    "hook": bool(case.get("hook_ift")),
                    "rescale": False,
                }
                rule = f"implicit(f, z, backward, {arguments(settings)})"
            else:
                rule = f"phantom(f, z, {case.get('grad', 1)}, {case.get('tau', 1)})"
            sources[name] = SOURCE.format(
                forward=forward.method(),
                backward=backward.method(),
                rule=rule,
                d=self.description["dim"],
                relative=str(forward.relative).lower(),
            )
        return sources

    def run(self, models: Models) -> Tensors:
        actual = {}
        for name, forward in self.forward_solves().items():
            model = load_weights(models[name], self.weights, {"tolerance": 0})
            results = forward.trace(model, self.inputs["x"], self.inputs["z0"])
            if name in self.description["gradient_cases"]:
                model.set("cap", len(results["points"]))
                results = self.differentiate(model)
            actual |= in_folder(name, results)
        return actual

    def differentiate(self, model: runtime.Model) -> Tensors:
        x = self.inputs["x"].clone().requires_grad_()
        segment = runtime.segment(model, {"x": x, "y": 0 * x.detach()}, {"z": self.inputs["z0"]})
        z = segment.readouts["answer"]
        loss = (self.inputs["c"] * z + z * z / 2).sum()
        of_weight, of_x = torch.autograd.grad(loss, [model.parameters()["layer.weight"], x])
        return {"z": z, "loss": loss, "grad_W": of_weight, "grad_x": of_x}
