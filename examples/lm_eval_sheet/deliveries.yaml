# An lm-eval task with a handover sheet. From the repository's root:
#   lm_eval --include_path examples/lm_eval_sheet --tasks deliveries --model hf --model_args pretrained=MODEL
task: deliveries
dataset_path: json
dataset_kwargs:
  data_files:
    test: examples/lm_eval_sheet/deliveries.jsonl
test_split: test
process_docs: !function sheets.process_docs
doc_to_text: "{{story}}\n\n{{handover_sheet}}Question: {{question}}\nAnswer:"
doc_to_choice: ["Leeds", "York", "Bath"]
doc_to_target: answer
output_type: multiple_choice
metric_list:
  - metric: acc
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
