"""Episodic memory over a sheet's history, and the gate that focuses a sheet."""

from handover_audit.handover.memory.encoder import Encoder, SentenceEncoder
from handover_audit.handover.memory.episodic import EpisodicMemory
from handover_audit.handover.memory.gate import RelevanceGate

__all__ = ["Encoder", "EpisodicMemory", "RelevanceGate", "SentenceEncoder"]
