from checkers_experiments.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
