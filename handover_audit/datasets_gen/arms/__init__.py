"""The registry of arms. Every arm asks the same question of the same thread, so they pair."""

from handover_audit.datasets_gen.arms.append_only import AppendOnly
from handover_audit.datasets_gen.arms.base import Arm
from handover_audit.datasets_gen.arms.focused import Focused
from handover_audit.datasets_gen.arms.larimar import Larimar, LarimarUnscoped
from handover_audit.datasets_gen.arms.placebo import Placebo
from handover_audit.datasets_gen.arms.pruned import Pruned
from handover_audit.datasets_gen.arms.restate import Restate
from handover_audit.datasets_gen.arms.sheet import WholeSheet
from handover_audit.datasets_gen.arms.written import Written, WrittenFocused
from handover_audit.datasets_gen.registry import Registry

_BUILT_IN = (
    Arm,
    WholeSheet,
    Placebo,
    Restate,
    Focused,
    Written,
    WrittenFocused,
    AppendOnly,
    Pruned,
    Larimar,
    LarimarUnscoped,
)
ARMS = Registry[Arm]("arm", {each.name: each() for each in _BUILT_IN}, Arm)
