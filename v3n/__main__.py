from v3n.cli import main

main()
