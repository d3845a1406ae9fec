"""Train a model with TRL's GRPO, with `score_reply` as the reward.

    handover-audit generate --preset bench --split train --out train-rows
    python grpo.py train-rows --model HuggingFaceTB/SmolLM2-360M-Instruct --output_dir trained

Every field of TRL's GRPOConfig is an option.
"""

from datasets import load_dataset
from transformers import AutoTokenizer, HfArgumentParser
from trl import GRPOConfig, GRPOTrainer

from handover_audit import score_reply


def main() -> None:
    parser = HfArgumentParser(GRPOConfig)
    parser.add_argument("dataset", help="A folder from `generate`, or its Hub id.")
    parser.add_argument("--model", required=True)
    config, given = parser.parse_args_into_dataclasses()
    tokenizer = AutoTokenizer.from_pretrained(given.model, padding_side="left")

    def handover(completions, completion_ids, row, **_):
        # A reply that ran out of tokens may have been about to name a second value.
        return [
            score_reply(asked, reply, truncated=len(ids) >= config.max_completion_length)
            for asked, reply, ids in zip(row, completions, completion_ids, strict=True)
        ]

    rows = load_dataset(given.dataset, split="train")
    rows = rows.map(
        lambda row: {"prompt": row["messages"], "row": {**row}}, remove_columns=rows.column_names
    )
    trainer = GRPOTrainer(
        given.model, handover, args=config, train_dataset=rows, processing_class=tokenizer
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main()
