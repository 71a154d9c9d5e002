from faceaudit.cli.main import main

main()
