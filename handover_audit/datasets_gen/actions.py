"""The tool by which a system does a job or a step, and the turn in which it once did."""

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.threads import Statement
from handover_audit.datasets_gen.tools import SUBJECT, ExpectedCall, call_turn, function_tool

ACTION_CALL = ExpectedCall("take_action", "action", ())
ACTION_TOOL = function_tool(
    ACTION_CALL.tool, "Do a job in one way, or one step of a list.", SUBJECT, ACTION_CALL.argument
)


def action_turn(said: Statement, number: int = 0) -> list[Message]:
    assert said.action
    request, action = said.action
    arguments = {SUBJECT: said.fact.subject, ACTION_CALL.argument: action}
    return call_turn(request, ACTION_CALL.tool, arguments, said.text, said.reply, number)
