from nerlift.cli.main import main

main()
