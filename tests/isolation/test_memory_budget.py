"""Which call ends when several pass their limit together."""

from app.isolation.memory_budget import MemoryBudget


def test_the_oldest_goes_on_however_large_and_the_others_while_they_fit():
    budget = MemoryBudget(100)
    calls = {"first": 60, "second": 40, "third": 1}
    assert [budget.allows(*call) for call in calls.items()] == [True, True, False]
    assert budget.allows("first", 500)
    assert not budget.allows("second", 40)
    budget.release("first")
    assert budget.allows("third", 60)
