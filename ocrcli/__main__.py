from ocrcli.cli.main import main

main()
