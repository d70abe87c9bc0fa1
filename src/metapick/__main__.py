from metapick.cli.main import main

main()
