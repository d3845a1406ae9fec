from handover_audit.cli import main

main()
