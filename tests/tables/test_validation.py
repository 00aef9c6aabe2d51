import pytest

from rbf_evo.tables import read_for_training, read_for_validation

TRAINING = "y,x,town\n1.5,10,a\n2.5,20,b\n4,30,a\n"


@pytest.mark.parametrize("text", ["Town;x;y\nb;15;2,5\na;16;\na;25;3\n", "2.5,15,b\n,16,a\n3,25,a\n"])
def test_rows_with_a_target_are_read_by_name_or_position(saved, text):
    training = read_for_training(saved(TRAINING), "y")
    held = read_for_validation(saved(text), training)
    assert (held.X.to_numpy().tolist(), held.y.tolist()) == ([[15, "b"], [25, "a"]], [2.5, 3])
    assert "1 row without a target" in held.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"), [("x,town\n15,b\n25,a\n", "no column 'y'"), ("15,b\n25,a\n", "needs all 3 columns")]
)
def test_the_target_is_needed(saved, text, message):
    training = read_for_training(saved(TRAINING), "y")
    with pytest.raises(ValueError, match=message):
        read_for_validation(saved(text), training)


def test_labels_are_of_the_training_kind_and_may_be_one_class(saved):
    training = read_for_training(saved("x,y\n1,-1\n2,+1\n3,-1\n"))
    assert read_for_validation(saved("x,y\n4,-1\n5,-1\n"), training).y.tolist() == ["-1", "-1"]
