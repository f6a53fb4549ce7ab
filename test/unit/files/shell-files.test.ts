import { describeFiles } from '../../support/files-suite';
import { shellWorkspace } from '../../support/shell-sandbox';

const NOISE = `echo 'Welcome!'; printf 'QUJD\\377 and no newline'; echo warning >&2`;

describeFiles(
  'base64, as an ordinary user with a noisy profile',
  () => shellWorkspace({ profile: NOISE, unprivileged: true }),
  { watch: false },
);
describeFiles('base64, with only BusyBox', () => shellWorkspace({ tools: 'busybox' }), { watch: false });
describeFiles(
  'base64, where sh is bash',
  () => shellWorkspace({ standIns: { sh: 'PATH=${0%/*}:$PATH exec bash --posix "$@"' } }),
  { watch: false },
);
