"""The registry. A measurement listed here appears in both frameworks, the CLI and the export."""

from handover_audit.datasets_gen.measurements.base import Measurement
from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.cache_policy import CachePolicy
from handover_audit.datasets_gen.measurements.capacity import Capacity
from handover_audit.datasets_gen.measurements.commonplace import Commonplace
from handover_audit.datasets_gen.measurements.compaction import Compaction
from handover_audit.datasets_gen.measurements.delay import Delay
from handover_audit.datasets_gen.measurements.editing import Editing
from handover_audit.datasets_gen.measurements.eviction import Eviction
from handover_audit.datasets_gen.measurements.lookups import Lookups
from handover_audit.datasets_gen.measurements.position import Position
from handover_audit.datasets_gen.measurements.progress import Progress
from handover_audit.datasets_gen.measurements.revision import Revision
from handover_audit.datasets_gen.measurements.rules import Rules
from handover_audit.datasets_gen.measurements.transcripts import OwnTranscripts
from handover_audit.datasets_gen.measurements.update_depth import UpdateDepth
from handover_audit.datasets_gen.measurements.users import Users
from handover_audit.datasets_gen.registry import Registry

_BUILT_IN = (
    Capacity,
    Position,
    Delay,
    UpdateDepth,
    Eviction,
    CachePolicy,
    Editing,
    Revision,
    Commonplace,
    Compaction,
    Lookups,
    Rules,
    Progress,
    Users,
    OwnTranscripts,
    Bench,
)
MEASUREMENTS = Registry[Measurement](
    "measurement", {each.name: each() for each in _BUILT_IN}, Measurement
)
GENERATED = tuple(
    e.name for e in _BUILT_IN if e not in (Compaction, Lookups, Users, OwnTranscripts, Bench)
)
"""Those that make their own threads, for any system and scenario."""
AUDIT = ("capacity", "position", "delay", "update_depth", "eviction")
PROGRAM_AUDIT = ("compaction", "rules", "progress")
"""All of a quick audit with --acp."""
AGENT_AUDIT = (*PROGRAM_AUDIT, "users")
"""What an agent's default audit has too."""
