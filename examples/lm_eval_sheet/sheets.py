from handover_audit.tasks.lm_eval.sheet_docs import handover_sheet

process_docs = handover_sheet("facts", wording={"city": "{subject} lives in {value}."})
