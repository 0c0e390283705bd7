"""What training minimises. Each loss takes raw outputs and targets, and gives one number."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional as F

Loss = Callable[[Tensor, Tensor], Tensor]

USUAL: dict[str, Loss] = {
    "binary": F.binary_cross_entropy_with_logits,
    "multiclass": F.cross_entropy,
    "regression": F.l1_loss,
}


def usual_loss(kind: str, out: Tensor, targets: Tensor, squared: bool = False) -> Tensor:
    """The mean over the known targets [examples, targets]. A gap is NaN."""
    if kind == "multiclass":
        return USUAL[kind](out, targets[:, 0].long())
    known = ~targets.isnan()
    return (F.mse_loss if squared else USUAL[kind])(out[known], targets[known])


def own_loss(loss: Loss, kind: str, out: Tensor, targets: Tensor) -> Tensor:
    """A user's loss. It meets no gap: there, the target is the model's answer, with no gradient."""
    if kind == "multiclass":
        value = loss(out, targets[:, 0].long())
    else:
        known = ~targets.isnan()
        fixed = out.detach()
        value = loss(out.where(known, fixed), targets.where(known, _as_targets(kind, fixed)))
    if not isinstance(value, Tensor) or value.numel() != 1 or not value.requires_grad:
        got = f"shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
        raise ValueError(
            f"loss(outputs, targets) must give one number, as a tensor that was computed from the "
            f"outputs, such as ((outputs - targets) ** 2).mean(). It gave {got}."
        )
    return value.reshape(())


def teacher_loss(kind: str, out: Tensor, answers: Tensor) -> Tensor:
    """The usual loss, with a teacher's raw outputs in the labels' place."""
    return USUAL[kind](out, _as_targets(kind, answers))


def _as_targets(kind: str, raw: Tensor) -> Tensor:
    if kind == "binary":
        return raw.sigmoid()
    return raw.softmax(1) if kind == "multiclass" else raw
