import csv
from itertools import permutations

import pronouncing
import pytest

from handover_audit.cli.data_commands import check_words
from handover_audit.datasets_gen.tulving.checker import check_list, read_list
from handover_audit.datasets_gen.tulving.entries import SHIPPED_LIST, shipped_entries
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.rhymes import find_rhymes
from handover_audit.datasets_gen.tulving.trials import plan_trials
from handover_audit.errors import InputError

HEADER = "target,associate_1,associate_2,rhyme_1,rhyme_2\n"


def written(tmp_path, text):
    path = tmp_path / "words.csv"
    path.write_text(text, encoding="utf-8")
    return path


def test_the_shipped_list_passes_its_checker():
    checked = check_list(str(SHIPPED_LIST))
    assert (checked.faults, checked.unknown, checked.rhymes_filled) == ([], [], 0)
    assert len(checked.entries) >= 200
    for entry in checked.entries:
        assert set(entry.cues["rhyme"]) <= set(pronouncing.rhymes(entry.target))


def test_the_shipped_sounds_find_the_clashes_that_the_dictionary_finds():
    both = zip(shipped_entries(), read_list(str(SHIPPED_LIST)).entries, strict=True)
    for (shipped, looked_up), (other_shipped, other_looked_up) in permutations(both, 2):
        assert shipped.clash(other_shipped) == looked_up.clash(other_looked_up)


def test_found_rhymes_leave_out_names_homophones_and_containers():
    found = set(find_rhymes("rain"))
    assert "chain" in found
    assert not found & {"jane", "spain", "reign", "rein", "train", "brain", "arraign"}
    assert len(found & {"pain", "pane"}) == 1
    assert find_rhymes("bow") == []


def test_a_users_list_gets_its_rhymes_and_runs(tmp_path, capsys):
    rows = [f"{entry.target};{';'.join(entry.cues['associate'])}" for entry in shipped_entries()]
    usable = [row for row in rows if len(find_rhymes(row.split(";")[0])) > 3][:80]
    path = written(tmp_path, "\n".join(["Target;Associate 1;Associate 2", *usable]))
    check_words(path, out=tmp_path / "filled.csv")
    assert "Targets: 80. Rhymes filled in: 160." in capsys.readouterr().out
    for row in csv.DictReader((tmp_path / "filled.csv").read_text().splitlines()):
        assert {row["rhyme_1"], row["rhyme_2"]} <= set(pronouncing.rhymes(row["target"]))
    before, after = (
        [trial.id for trial in plan_trials(TulvingOptions(threads=1, words=str(source)))]
        for source in (path, tmp_path / "filled.csv")
    )
    assert before == after
    with pytest.raises(InputError, match="exists already"):
        check_words(path, out=path)


def test_given_rhymes_are_kept_and_unknown_words_reported(tmp_path):
    checked = check_list(
        written(tmp_path, HEADER + "cat,pet,meow,,hat\nKäse,Brot,Maus,Fräse,Späße")
    )
    assert checked.entries[0].cues["rhyme"][1] == "hat" != checked.entries[0].cues["rhyme"][0]
    assert (checked.rhymes_filled, checked.unknown) == (1, ["Käse", "Fräse", "Späße"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cat,pet,meow,dog,hat", "'dog' does not rhyme with 'cat'"),
        ("rain,wet,cloud,reign,pain", "'reign' repeats the sound of 'rain'"),
        ("rain,wet,cloud,train,pain", "'train' gives away"),
        ("cat,rat,meow,mat,hat", "'rat' also rhymes"),
        ("cat,pet,pets,mat,hat", "a probe needs a new cue"),
        ("cat,pet,,mat,hat", "associate_2 of 'cat' is empty"),
        ("orange,fruit,peel,,", "no common rhyme was found"),
        ("ice cream,cone,scoop,dream,team", "one word"),
        ("list,items,roster,fist,mist", "the prompts themselves use 'list'"),
        ("Moon,night,crater,soon,tune", "already a target on line 2"),
    ],
)
def test_faults_name_their_line(tmp_path, row, message):
    with pytest.raises(InputError, match=f"words.csv, line 3: .*{message}"):
        read_list(written(tmp_path, f"{HEADER}moon,lunar,eclipse,soon,tune\n{row}\n"))


def test_too_few_words_say_why(tmp_path):
    with pytest.raises(InputError, match="needs 16 targets, and the word list has 1"):
        check_words(written(tmp_path, HEADER + "cat,pet,meow,mat,hat"))
    lines = SHIPPED_LIST.read_text().splitlines()[:17]
    with pytest.raises(InputError, match=r"at most \d+ were found: '\w+' and '\w+'"):
        check_words(written(tmp_path, "\n".join(lines)))
