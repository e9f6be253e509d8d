from daat_locus.cli.main import main

main()
