from typoblind.cli.app import main

main()
