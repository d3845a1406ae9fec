"""A local transformers reader that computes each shared prefix once, under any cache policy.

Importing this package does not import torch. The engine itself is `engine.core.Engine`.
"""

from handover_audit.engine.policies import POLICIES, CacheLimit, eviction
from handover_audit.engine.requests import PromptTooLong, Request, Result, Score
from handover_audit.engine.source import Description, describe

__all__ = [
    "POLICIES",
    "CacheLimit",
    "Description",
    "PromptTooLong",
    "Request",
    "Result",
    "Score",
    "describe",
    "eviction",
]
