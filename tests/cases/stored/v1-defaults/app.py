def reply(messages):
    return "I do not know."
