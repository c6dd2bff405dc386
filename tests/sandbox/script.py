"""A job for the sandbox's tests: it runs the request as Python, and prints what is raised."""

import sys


def main(request):
    try:
        exec(request, {})
    except BaseException as error:
        print(type(error).__name__)
    sys.stdout.flush()
