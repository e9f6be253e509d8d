from daat_locus.cli.entry import main

main()
