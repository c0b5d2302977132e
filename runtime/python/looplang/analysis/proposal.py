"""The map F from a state to its proposal, which is what the theorems speak of."""

from torch import Tensor

from looplang import _runtime
from looplang.analysis.measures import length
from looplang.analysis.subject import Inapplicable, Subject

AT_REST = 1e-3  # The largest ‖F(z) − z‖ / ‖z‖ of a fixed point.


def require_map(subject: Subject) -> None:
    if subject.is_flow:
        raise Inapplicable("A flow has no fixed point.")
    subject.need("proposal", "a proposal, a `block` with the state's shape")


def scale_of(z: Tensor) -> Tensor:
    """Each example's length, unless it is all but zero."""
    return length(z).clamp(min=1e-6)


class ProposalMap:
    """F for each example of a tracer, with all other states held as they are now."""

    def __init__(self, subject: Subject, tracer: _runtime.Tracer) -> None:
        self.tracer, self.held = tracer, tracer.states()
        self.state, self.proposal = subject.names["state"], subject.names["proposal"]

    def __call__(self, z: Tensor) -> Tensor:
        self.tracer.set_states(self.held | {self.state: z})
        self.tracer.step()
        return self.tracer.values([self.proposal])[self.proposal]

    def place(self, z: Tensor) -> None:
        """Leaves the tracer at z, for its readouts."""
        self.tracer.set_states({self.state: z})
