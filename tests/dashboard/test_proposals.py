def test_a_proposal_is_shown_until_it_is_accepted_or_turned_down(dashboard, api, converse):
    first = converse()
    for _ in range(4):
        conversation = first.beside()
        conversation.prompt("open a draft PR")
        conversation.prompt("bump the version")
    kept, declined = api.list_memories("proposal")
    assert dashboard.page("/lessons").count("Proposed lesson.") == 2
    assert "Turn down" in dashboard.page(f"/memories/{kept['id']}")

    dashboard.post("accept", id=kept["id"], project=kept["project"])
    dashboard.post("retire", id=declined["id"], project=declined["project"])
    page = dashboard.page("/lessons")
    assert ["Proposed lesson." in page, kept["text"] in page, declined["text"] in page] == [False, True, False]
