// What every user does, without privileges. It uses nothing of one platform's, so it runs on each.
import { test } from 'vitest';
import { doMainJob, WINDOWS } from '../support/main-job';
import { ordinaryUser } from '../support/ordinary-user';

test('an ordinary user does the main job on v86', async () => {
  const user = ordinaryUser();
  await doMainJob(user, user.sandpiper().warmed(), ['--provider', 'v86']);
});

test('an ordinary user does the main job on local', async () => {
  const user = ordinaryUser();
  const here = process.platform === 'win32' ? { commands: WINDOWS, isolated: false } : {};
  await doMainJob(user, user.sandpiper(), ['--provider', 'local'], here);
});
