"""What the model is shown by each hook, as the conversation and the team's own code change it."""

import asyncio
import json
import random
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
from agents import (
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    Runner,
    SQLiteSession,
    input_guardrail,
)
from agents.run import ModelInputData
from hooked_agents import (
    ATTRIBUTES,
    THINKING,
    THREAD,
    LangChainAgent,
    Script,
    ScriptedChat,
    SdkAgent,
    assistant,
    user,
)
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    ModelFallbackMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    before_model,
    wrap_model_call,
)
from langchain_core.messages import HumanMessage, RemoveMessage, messages_from_dict

from handover_audit.errors import InputError
from handover_audit.handover.hooks import notes
from handover_audit.handover.langchain import HandoverMiddleware
from handover_audit.handover.openai_agents import HandoverHook
from handover_audit.text.messages import text_of

CEDAR, MAPLE, BIRCH = "Ines's room is Cedar.", "Ines's room is Maple.", "Omar's room is Birch."
CARD = "4111111111111111"
SECRET, ASK = f"Omar's room is {CARD}.", "Who is where?"
FIELDS = {"get_account": {"subject": "name", "city": "address.city", "pets": "pets"}}
YORK = {"name": "Ravi", "address": {"city": "York"}}
STORED = Path(__file__).parents[1] / "cases/stored/hooks-v2"

both = pytest.mark.parametrize("make", [LangChainAgent, SdkAgent])
every_order = pytest.mark.parametrize(
    "make", [LangChainAgent, partial(LangChainAgent, ours_first=False), SdkAgent]
)
either_side = pytest.mark.parametrize("ours_first", [True, False])


@pytest.fixture(autouse=True)
def untraced(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


def redact(text):
    return text.replace(CARD, "[hidden]")


def summariser(keep=1):
    model = ScriptedChat(script=Script())
    return SummarizationMiddleware(model, trigger=("messages", 3), keep=("messages", keep))


def is_doubted(sheet, line):
    return line not in sheet and any(line in shown for shown in sheet)


# The team's own record


@both
@pytest.mark.parametrize("is_async", [False, True])
def test_facts_are_asked_for_at_each_call_and_need_no_writer(make, is_async):
    database = {"t": {"Ravi": {"city": "York", "pets": ["cat", "dog"], "fax": None}}}

    async def fetch(conversation):
        await asyncio.sleep(0)
        return database[conversation.id]

    agent = make(facts=fetch if is_async else lambda conversation: database[conversation.id])
    assert agent.say("Hello.") == ["Ravi's city is York.", "Ravi's pets is cat, dog."]
    database["t"] = {"Ravi": {"city": "Hull"}}
    assert agent.say(ASK) == ["Ravi's city is Hull."]
    assert "York" not in agent.prompt and not agent.read


@every_order
def test_facts_is_given_the_messages_as_the_model_gets_them(make):
    agent = make(facts=lambda c: {"user": {"words": text_of(c.messages[-1])}}, rewrite=redact)
    assert agent.say(CARD) == ["user's words is [hidden]."]


@both
@pytest.mark.parametrize("facts", [lambda conversation: 1 / 0, lambda conversation: [3]])
def test_a_record_that_fails_leaves_no_sheet_and_a_warning(make, facts, caplog):
    assert make(facts=facts).say(ASK) == []
    assert "The sheet failed" in caplog.text


@both
def test_fields_are_read_from_the_named_tool_alone(make):
    agent = make(fields=FIELDS)
    assert agent.look_up(YORK) == ["Ravi's city is York."]
    agent.look_up({"name": "Ravi", "address": {"city": "Old Sarum"}}, "search_notes")
    listed = [{"name": "Ravi", "pets": ["cat"]}, {"name": 7, "address": {"city": "Hull"}}, {}]
    assert agent.look_up(listed) == [
        "7's city is Hull.",
        "Ravi's city is York.",
        "Ravi's pets is cat.",
    ]
    agent.result = {"name": "Ravi", "address": None, "pets": []}  # A dict, and not JSON text.
    assert agent.say("Use get_account.") == ["7's city is Hull."]
    assert not agent.read


@both
@pytest.mark.parametrize(
    "result",
    [
        '{"name": "Ravi", "address": {"city": "Hull", "str',
        {"name": "Ravi", "address": {"city": {}}},
    ],
)
def test_a_field_that_cannot_be_read_is_doubted(make, result):
    agent = make(fields=FIELDS)
    agent.look_up(YORK)
    assert is_doubted(agent.look_up(result), "Ravi's city is York.")


@both
def test_a_result_may_name_its_attribute(make):
    agent = make(fields={"get_account": {"attribute": "key", "value": "to"}})
    assert agent.look_up({"key": "plan", "to": "Basic"}) == ["user's plan is Basic."]


# Filters, guardrails and redaction


@every_order
@pytest.mark.parametrize("rewrite", [redact, lambda text: None if CARD in text else text])
def test_what_a_filter_keeps_back_reaches_no_model(make, rewrite):
    agent = make(ATTRIBUTES, fields=FIELDS, rewrite=rewrite)
    agent.say(CEDAR, SECRET)
    agent.look_up({"name": "Ravi", "address": {"city": CARD}})
    agent.keep([user("All that happened.")], agent.turns()[-1])
    assert CEDAR in agent.say(ASK)
    assert CARD not in str(agent.requests) + str(agent.read)


@every_order
def test_a_filter_that_is_switched_on_later_takes_the_value_off_the_sheet(make):
    filters = []
    agent = make(ATTRIBUTES, rewrite=lambda text: filters[0](text) if filters else text)
    assert SECRET in agent.say(SECRET, CEDAR)
    filters.append(redact)
    assert CEDAR in agent.say(ASK) and CARD not in agent.prompt


@every_order
def test_a_filter_that_trims_or_clears_loses_nothing(make):
    old = {}
    agent = make(ATTRIBUTES, fields=FIELDS, rewrite=lambda text: old.get(text, text))
    agent.say(CEDAR)
    agent.look_up(YORK)
    old |= {CEDAR: None, json.dumps(YORK): "[cleared]"}
    assert agent.say(ASK) == [CEDAR, "Ravi's city is York."]


@every_order
def test_a_note_that_a_filter_adds_is_no_news(make):
    agent = make(
        ATTRIBUTES, rewrite=lambda text: f"Recalled: {CEDAR} {ASK}" if text == ASK else text
    )
    assert agent.say(CEDAR, MAPLE, ASK) == [MAPLE]


@either_side
def test_a_note_that_middleware_stores_is_no_news(ours_first):
    @before_model
    def recall(state, runtime):
        return {"messages": [HumanMessage(CEDAR)]}

    agent = LangChainAgent(ATTRIBUTES, others=[recall], ours_first=ours_first)
    assert agent.say(MAPLE) == [MAPLE]
    agent.send([user(ASK), assistant("One moment.")])
    assert is_doubted(agent.sheet, MAPLE)


@either_side
@pytest.mark.parametrize("summarises", [False, True])
def test_langchains_redaction_holds_even_if_the_message_is_summarised_at_once(
    ours_first, summarises
):
    others = [PIIMiddleware("credit_card"), *([summariser()] if summarises else [])]
    agent = LangChainAgent(ATTRIBUTES, others=others, ours_first=ours_first)
    agent.send([user(SECRET), user("Hello."), user(CEDAR)])
    assert CEDAR in agent.say(ASK)
    assert CARD not in str(agent.requests) + str(agent.read)


@either_side
def test_a_message_that_is_summarised_before_a_filter_sees_it_brings_only_doubt(ours_first):
    agent = LangChainAgent(ATTRIBUTES, others=[summariser()], rewrite=redact, ours_first=ours_first)
    agent.say(BIRCH)
    agent.send([user(SECRET), user("Hello."), user(ASK)])
    assert is_doubted(agent.sheet, BIRCH) and CARD not in agent.prompt + str(agent.read)


@either_side
def test_a_message_that_a_langchain_guardrail_removes_is_not_read(ours_first):
    @before_model(can_jump_to=["end"])
    def guardrail(state, runtime):
        if CARD in (last := state["messages"][-1]).text:
            return {"messages": [RemoveMessage(last.id), assistant("No.")], "jump_to": "end"}
        return None

    agent = LangChainAgent(ATTRIBUTES, others=[guardrail], ours_first=ours_first)
    agent.send([user(SECRET)])
    assert agent.say(CEDAR, SECRET, ASK) == [CEDAR] and CARD not in str(agent.read)


@either_side
def test_redaction_that_makes_a_new_message_is_an_edit(ours_first):
    @before_model
    def rebuild(state, runtime):
        last = state["messages"][-1]
        return {"messages": [RemoveMessage(last.id), HumanMessage(redact(last.text))]}

    agent = LangChainAgent(ATTRIBUTES, others=[rebuild], ours_first=ours_first)
    assert agent.say(BIRCH, CEDAR, f"{SECRET} {MAPLE}")[0] == MAPLE and CARD not in agent.prompt
    assert agent.read[0] == BIRCH


def test_words_that_come_again_are_read_again_behind_a_trimming_filter():
    agent = SdkAgent(ATTRIBUTES)
    agent.base.call_model_input_filter = lambda data: ModelInputData(
        data.model_data.input[-1:], None
    )
    assert agent.say(CEDAR, MAPLE, CEDAR) == [CEDAR]


def no_cards(parallel):
    @input_guardrail(run_in_parallel=parallel)
    async def guardrail(context, agent, given):
        blocked = CARD in text_of(given[-1])
        await asyncio.sleep(0.2 if blocked else 0)
        return GuardrailFunctionOutput(None, tripwire_triggered=blocked)

    return guardrail


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("before", [[], [CEDAR]])
@pytest.mark.parametrize("left", [[], [assistant("No.")]])
def test_an_input_that_an_sdk_guardrail_blocked_is_not_on_the_sheet(parallel, before, left):
    agent = SdkAgent(ATTRIBUTES, guardrails=[no_cards(parallel)])
    for text in before:
        agent.say(text)
    history = agent.history()
    with pytest.raises(InputGuardrailTripwireTriggered):
        agent.say(SECRET)
    agent.keep(history, left)  # The SDK stores a blocked input, so a team takes it out.
    assert agent.say(ASK) == before


def test_later_middleware_still_sees_the_models_class_and_may_pick_another():
    fallback = Script()

    @wrap_model_call
    def first_model_is_down(request, handler):
        assert isinstance(request.model, ScriptedChat)
        if request.model.script is not fallback:
            raise RuntimeError("503")
        return handler(request)

    others = [ModelFallbackMiddleware(ScriptedChat(script=fallback)), first_model_is_down]
    LangChainAgent(ATTRIBUTES, others=others).send([user(CEDAR)])
    assert fallback.sheet == [CEDAR]


@either_side
def test_results_that_langchain_clears_keep_their_facts(ours_first):
    clear = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=1, keep=1)])
    agent = LangChainAgent(fields=FIELDS, others=[clear], ours_first=ours_first)
    agent.look_up(YORK)
    assert agent.look_up("Nothing.", "search_notes") == ["Ravi's city is York."]
    assert "[cleared]" in agent.prompt


# Undo, edit, clear and compaction


@both
@pytest.mark.parametrize(
    ("kept", "right"),
    [
        ((0, 1), [MAPLE]),
        ((0,), [CEDAR]),
        ((0, 2), [CEDAR, BIRCH]),
        ((), []),
        ((2,), [MAPLE, BIRCH]),
    ],
    ids=["undo", "undo two", "delete one", "clear", "trim"],
)
def test_turns_that_are_taken_out(make, kept, right):
    agent = make(ATTRIBUTES)
    agent.say(CEDAR, MAPLE, BIRCH)
    agent.keep(*(agent.turns()[index] for index in kept))
    assert agent.say(ASK) == right


@both
@pytest.mark.parametrize("edited", [0, 1, 2])
def test_an_edited_turn_is_read_in_its_place(make, edited):
    agent, texts = make(ATTRIBUTES), [CEDAR, CEDAR, BIRCH]
    agent.say(*texts)
    turns = agent.turns()
    turns[edited][0] = agent.edited(turns[edited][0], MAPLE)
    agent.keep(*turns)
    assert agent.say(ASK) == [[CEDAR, BIRCH], [MAPLE, BIRCH], [MAPLE]][edited]


OLD = user(f"## Progress\n{CEDAR}")
COMPACTIONS = {
    "summary alone": lambda turns: [[OLD]],
    "acknowledged": lambda turns: [[OLD, assistant("Noted.")]],
    "as the system": lambda turns: [[OLD | {"role": "system"}]],
    "as the assistant": lambda turns: [[OLD | {"role": "assistant"}]],
    "before the last turn": lambda turns: [[OLD], turns[-1]],
    "after the first turn": lambda turns: [turns[0], [OLD], turns[-1]],
    "after the first message": lambda turns: [turns[0][:1], [OLD]],
    "after the user's messages": lambda turns: [*(turn[:1] for turn in turns), [OLD]],
    "first message and last turn": lambda turns: [turns[0][:1], turns[-1]],
    "no tool calls": lambda turns: [[turn[0], turn[-1]] for turn in turns],
}


@both
@pytest.mark.parametrize("compact", COMPACTIONS.values(), ids=COMPACTIONS)
def test_compaction_loses_nothing_and_its_summary_is_no_news(make, compact):
    agent = make(ATTRIBUTES, fields=FIELDS)
    agent.say(CEDAR, MAPLE)
    agent.look_up(YORK)
    agent.say(BIRCH)
    agent.keep(*compact(agent.turns()))
    assert agent.say(ASK) == agent.say(ASK) == [MAPLE, BIRCH, "Ravi's city is York."]
    agent.keep()
    assert agent.say(ASK) == []


@both
def test_the_writer_reads_only_the_tools_that_are_named(make):
    agent = make(ATTRIBUTES, tools=["get_account"])
    assert agent.look_up(MAPLE) == agent.look_up(CEDAR, "search_notes") == [MAPLE]


def test_two_stores_that_share_an_id_keep_their_own_sheets(tmp_path):
    agent = SdkAgent(ATTRIBUTES)

    def say(store, *texts):
        agent.session = SQLiteSession("main", tmp_path / store)
        return agent.say(*texts)

    say("ann", CEDAR, "Thanks.")
    agent.keep([user("All that happened.")], agent.turns()[-1])
    say("ann", "Thanks.")
    asyncio.run(
        SQLiteSession("main", tmp_path / "bob").add_items([user("Thanks."), assistant("Ok.")])
    )
    assert say("bob", BIRCH, "Thanks.") == [BIRCH]
    assert say("ann", ASK) == [CEDAR]
    agent.hook.tell(SQLiteSession("main", tmp_path / "cy"), [user("Hello.")])
    assert say("cy", "Hello.") == []


def test_a_session_that_is_made_anew_for_each_run_is_known_by_its_history():
    agent = SdkAgent(ATTRIBUTES)
    agent.say(CEDAR, "Please keep that in mind for later.")
    history, agent.session = [OLD, *agent.turns()[-1]], SQLiteSession("t")
    agent.replace(history)
    assert agent.say(ASK) == [CEDAR] and len(agent.read) == 3


def test_turns_that_run_side_by_side_are_both_read():
    agent = SdkAgent(ATTRIBUTES)
    agent.say(CEDAR)

    async def together():
        await asyncio.gather(agent.run([user(MAPLE)]), agent.run([user(BIRCH)]))

    asyncio.run(together())
    assert agent.say(ASK) == [MAPLE, BIRCH]


def test_told_items_are_read_though_the_session_drops_them():
    agent = SdkAgent(ATTRIBUTES)
    agent.say(CEDAR)
    agent.hook.tell(agent.session, [user(MAPLE), assistant("Fine.")])
    agent.hook.tell(agent.session, [user(BIRCH)])
    agent.keep([OLD])
    assert agent.say(ASK) == [MAPLE, BIRCH]


def test_a_history_on_the_server_is_not_taken_for_a_cleared_one():
    agent = SdkAgent(ATTRIBUTES)
    config = agent.hook.run_config("t", agent.base, history_on_server=True)
    for text in (CEDAR, MAPLE, BIRCH, ASK):
        asyncio.run(Runner.run(agent.agent, text, run_config=config))
    assert agent.sheet == [MAPLE, BIRCH]
    with pytest.raises(InputError, match="run_in_parallel"):
        guarded = agent.agent.clone(input_guardrails=[no_cards(parallel=True)])
        asyncio.run(Runner.run(guarded, [user(ASK)], run_config=config))


def test_old_changes_are_folded_into_their_facts(monkeypatch):
    monkeypatch.setattr(notes, "MOST_CHANGES", 1)
    agent = SdkAgent(ATTRIBUTES)
    agent.say(BIRCH, CEDAR, MAPLE, CEDAR, MAPLE)
    agent.keep([OLD])
    assert agent.say(ASK) == [MAPLE, BIRCH]
    assert len(agent.hook.sheet(agent.session).history) == 3


@both
@pytest.mark.parametrize("seed", range(8))
def test_every_current_fact_is_shown_and_no_other(make, seed):
    """The oracle replays the turns that were not undone, whether or not they were compacted."""
    chance, fields = random.Random(seed), {"get_account": {"subject": "name", "room": "room"}}
    agent = make(ATTRIBUTES, fields=fields, rewrite=lambda text: None if CARD in text else text)
    told, undoable = [], 0
    for step in range(14):
        action = chance.choice(["none"] * 3 + ["undo", "undo", "summary", "trim", "clear"])
        turns = agent.turns()
        if action == "undo" and undoable:
            count = chance.randint(1, undoable)
            agent.keep(*turns[:-count])
            told, undoable = told[:-count], undoable - count
        elif action in ("summary", "trim") and undoable > 1:
            kept = chance.randint(action == "trim", undoable - 1)
            start = (
                [[user(f"Summary {step}: Ines's room is Stale.")]] if action == "summary" else []
            )
            agent.keep(*start, *turns[len(turns) - kept :])
            # Undoing all that a trim left is the same as clearing.
            undoable = kept - (action == "trim")
        elif action == "clear":
            agent.keep()
            told, undoable = [], 0
        name, room = chance.choice(["Ines", "Omar", "Mei"]), chance.choice(["Cedar", "Maple", CARD])
        if room != CARD and chance.random() < 0.3:
            agent.result = json.dumps({"name": name, "room": room})
            agent.say(f"Step {step}. Use get_account.")
        elif room != CARD or agent.history():
            agent.say(f"Step {step}. {name}'s room is {room}.")
        else:
            continue
        told, undoable = [*told, (name, room)], undoable + 1
        current = {name: room for name, room in told if room != CARD}
        if any(
            text_of(message) and CARD not in text_of(message) for message in agent.turns()[-1][:1]
        ):
            assert agent.sheet == sorted(
                f"{name}'s room is {room}." for name, room in current.items()
            )
        assert CARD not in agent.prompt


@pytest.mark.parametrize(("make", "name"), [(LangChainAgent, "langchain"), (SdkAgent, "sdk")])
def test_stored_notes_still_open_and_can_undo(make, name):
    """Never write these files again."""
    stored = json.loads((STORED / f"{name}.json").read_text(encoding="utf-8"))
    if name == "sdk":
        agent = make(ATTRIBUTES, fields=FIELDS, store=stored["store"])
        agent.replace(stored["items"])
    else:
        agent, messages = make(ATTRIBUTES, fields=FIELDS), messages_from_dict(stored["messages"])
        agent.agent.update_state(
            THREAD, {"messages": messages, "handover": stored["notes"]}, "model"
        )
    agent.keep(*agent.turns()[:-1])
    assert agent.say(ASK) == [CEDAR, BIRCH, "Ravi's city is York."] and agent.read == [ASK]


def test_a_turn_from_the_notes_first_version_can_be_undone():
    stored = json.loads((STORED.parent / "v2/openai-agents.json").read_text(encoding="utf-8"))
    agent = SdkAgent(["locker"], store={"t": stored["store"]["1"]})
    agent.replace(stored["items"][:-2])
    assert agent.say(ASK) == ["Mei's locker is rope.", "Ravi's locker is kettle."]


# The writer


@every_order
def test_a_result_too_long_for_the_writer_does_not_stop_the_turn(make):
    log = "GET /health 200\n" * 4000
    agent = make(ATTRIBUTES, tools=["get_account"], rewrite=lambda text: text[:2000])
    agent.say(CEDAR)
    assert agent.look_up(log) == agent.say(ASK) == [CEDAR]


@both
def test_a_writer_that_fails_leaves_doubt_and_the_turn_goes_on(make):
    agent = make(ATTRIBUTES)
    agent.say(CEDAR, BIRCH)
    agent.writer_is_down = True
    assert is_doubted(agent.say("Ines's room is now Maple."), CEDAR) and BIRCH in agent.sheet
    agent.writer_is_down = False
    assert agent.say(MAPLE) == [MAPLE, BIRCH]


@both
def test_the_agents_own_word_brings_doubt_unless_it_is_an_old_value(make):
    agent = make(ATTRIBUTES)
    agent.say(CEDAR)
    for agent.reply in (CEDAR, "I have noted Ines's room."):
        assert agent.say(MAPLE, ASK) == [MAPLE]
    agent.reply = "Done. Ines's room is now Walnut."
    assert is_doubted(agent.say("Move her.", ASK), MAPLE) and "Walnut" not in str(agent.sheet)


@both
def test_a_message_is_dated_by_its_own_time(make):
    message = user("Ines's appointment is tomorrow.") | {"timestamp": "2024-03-04T09:00:00"}
    agent = make(ATTRIBUTES)
    agent.send([message])
    assert agent.sheet == ["Ines's appointment is 2024-03-05."]


@both
def test_a_restart_reads_the_past_in_one_call_and_can_still_undo_it(make):
    agent, texts = make(ATTRIBUTES), [CEDAR, *(f"Hello {n}." for n in range(40)), BIRCH]
    agent.keep(*([user(text), assistant("Fine.")] for text in texts))
    assert agent.say(ASK) == [CEDAR, BIRCH] and len(agent.read) == 2
    agent.keep(*agent.turns()[:-2])
    assert agent.say(ASK) == [CEDAR] and len(agent.read) == 4


def test_the_writers_replies_are_in_no_stream():
    agent, given = LangChainAgent(ATTRIBUTES).agent, {"messages": [user(CEDAR)]}

    async def events():
        return [event async for event in agent.astream_events(given, THREAD, version="v2")]

    ends = [event for event in asyncio.run(events()) if event["event"] == "on_chat_model_end"]
    assert [event["data"]["output"].text for event in ends] == ["Fine."]
    streamed = agent.stream(given, THREAD, stream_mode="messages")
    assert [message.text for message, _ in streamed] == ["Fine."]


# Signed thinking


def assert_each_request_starts_the_next(requests):
    sent = [[text_of(message) for message in request] for request in requests]
    for before, after in pairwise(sent):
        assert after[: len(before)] == before


@pytest.mark.parametrize("options", [{}, {"prune": True}])
def test_nothing_changes_before_signed_thinking_in_langchain(options):
    agent = LangChainAgent(ATTRIBUTES, fields=FIELDS, **options)
    agent.say(CEDAR, MAPLE)
    agent.thinks = True
    agent.say(BIRCH, CEDAR)
    agent.look_up(YORK)
    agent.say(ASK)
    assert_each_request_starts_the_next(agent.requests[2:])
    assert agent.sheet == [CEDAR, BIRCH, "Ravi's city is York."]


def test_signed_thinking_needs_no_checkpointer():
    script, record, history = Script(), {}, []
    script.thinks, middleware = True, HandoverMiddleware(facts=lambda conversation: record)
    agent = create_agent(ScriptedChat(script=script), middleware=[middleware])
    for room in ("Cedar", "Maple", "Maple", "Cedar"):
        record["Ines"] = {"room": room}
        history = agent.invoke({"messages": [*history, user(ASK)]})["messages"]
        assert script.sheet == [f"Ines's room is {room}."]
    assert_each_request_starts_the_next(script.requests)


def test_nothing_changes_before_signed_thinking_in_the_sdk_over_a_restart():
    store = {}
    agent = SdkAgent(ATTRIBUTES, store=store)
    agent.say(CEDAR, MAPLE)
    agent.replace([*agent.history()[:-1], {"role": "assistant", "content": [THINKING]}])
    agent.say(BIRCH)
    agent.hook = HandoverHook(ATTRIBUTES, store=json.loads(json.dumps(store)))
    assert agent.say(CEDAR) == [CEDAR, BIRCH]
    assert_each_request_starts_the_next(agent.requests[1:])


@both
def test_an_appended_sheet_goes_with_the_turn_that_was_edited(make):
    agent = make(ATTRIBUTES, append_only=True)
    agent.say(SECRET, CEDAR)
    turns = agent.turns()
    turns[0][0] = agent.edited(turns[0][0], BIRCH)
    agent.keep(*turns)
    assert agent.say(ASK) == [CEDAR, BIRCH] and CARD not in agent.prompt
