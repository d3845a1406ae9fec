"""The serving diagnosis in plain words."""

from handover_audit.report.sentences import Abridged
from handover_audit.results.serving.diagnosis import Serving
from handover_audit.results.serving.evidence import NARROW

_EVIDENCE = {
    "token_counts": "reported token counts",
    "recall": "recall of planted facts",
    "refusals": "the server's refusals",
}
_SYSTEM_PROMPT = {
    True: "The system prompt survives the cut.",
    False: "The system prompt is lost too.",
    None: "Whether the system prompt survives is not known.",
}


def describe(serving: Serving) -> list[str]:
    if serving.tested_up_to is None:
        return ["No eviction prompt was answered or refused, so there is no serving diagnosis."]
    tested = f"prompts of up to {serving.tested_up_to:,} estimated tokens"
    if serving.drops == "none":
        lines = [f"No dropped context was found in {tested}."]
    elif serving.drops == "rejects":
        lines = ["The server refuses a prompt that is too long.", _window(serving)]
    elif serving.silent:
        part = "part" if serving.drops == "unknown" else f"the {serving.drops}"
        lines = [f"The server silently drops {part} of a prompt that is too long."]
        lines += ["The replies do not show which part."] * (serving.drops == "unknown")
        lines += [_window(serving), Abridged(_SYSTEM_PROMPT[serving.system_prompt_survives])]
    elif serving.missing_from:
        return [
            f"In prompts of about {serving.missing_from:,} estimated tokens there is a condition "
            "where no reply gives any value, so context may be dropped or summarised. No fixed "
            "window was found."
        ]
    else:
        unknown = f"Whether context is dropped from {tested} is not known"
        why = "neither token counts nor recall tell a cut from a weak reader here"
        return [Abridged(f"{unknown}: {why}. More threads may (--threads).", f"{unknown}.")]
    lines.append(Abridged(f"Evidence: {' and '.join(_EVIDENCE[e] for e in serving.evidence)}."))
    if serving.drops == "none" and "recall" not in serving.evidence:
        lines.append("Recall was too poor to rule out a server that cuts after it counts.")
    if serving.silent and serving.evidence == ["recall"]:
        lines.append("A model that cannot attend past that length would look the same.")
    return lines


def _window(serving: Serving) -> str:
    low, high, window = serving.window_low, serving.window_high, serving.window_tokens
    if low is None or high is None:
        return f"Its window is under {high:,} {serving.unit}."
    between = f"between {low:,} and {high:,}"
    if window is None:
        return f"Its window is {between} {serving.unit}."
    if high > NARROW * low:
        return f"It keeps about {window:,} {serving.unit}, and starts to cut {between}."
    return f"Its window is about {window:,} {serving.unit}" + (
        f" ({between})." if low < high else "."
    )
