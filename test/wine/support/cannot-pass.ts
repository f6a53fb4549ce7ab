/** The tests that fail on Windows' Node under Wine, and why. The stage fails if one of them passes. */
export const CANNOT_PASS = {
  // They ask for what Windows does not have.
  "does not see a Unix socket of the host's": 'Node on Windows listens on named pipes only',
  "cannot reach a server on the host's loopback": 'It first tries its script with an sh on the host',
  'empty folders and the executable bit travel': 'Windows has no executable bit',
  'what is private stays so in both directions, also when it is made so later': 'Windows has no modes',
  'any legal name travels there and back': 'Windows refuses some of the names, before sync sees them',
  // These are Wine's.
  'a link inside the folder travels, and other links and pipes are listed and block nothing':
    "Wine shows a link of Linux's as its target, and makes none",
  'an export holds ignored files too, a repository under an inert name, and no link out of it':
    'Wine makes no link',
  'a log is not replaced under its writer on either side, and the change follows once that has ended':
    'Wine does not know that a program of Linux has a file open',
};
