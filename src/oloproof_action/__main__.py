from oloproof_action.cli import main

main()
