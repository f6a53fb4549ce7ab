// Opens a sandbox's session on use, and again when it drops.
import { hasCode, messageOf, SandpiperError } from '../../../sandbox/errors';
import type { Candidate } from '../../../sandbox/provider';
import type { SandboxSession } from '../../contract/session';
import { unattended, type Task } from '../../contract/task';
import type { Lock, SandboxController } from '../controller';
import { openSession, type OwnedSession } from '../session';
import { mayHaveRewound } from '../state';
import { removeReplaced, verifyIdentity } from './identity';
import { continueSuspended } from './quiesce';

/** Makes the sandbox run, and returns its session. */
export async function wake(lock: Lock, task: Task): Promise<SandboxSession> {
  const { sandbox } = lock;
  task.signal.throwIfAborted();
  if (sandbox.gone) throw new SandpiperError('not-found', `${sandbox.name} has been destroyed.`);
  // Its creation held the lock before us, and failed. What is left of it is about to be discarded.
  if (sandbox.record.phase === 'creating' && !sandbox.record.adopted)
    throw new SandpiperError('not-found', `${sandbox.name} did not boot.`);
  if (sandbox.openSession) return sandbox.openSession;
  await disconnect(lock);

  const candidate = await observe(lock);
  if (!candidate) {
    throw new SandpiperError('not-found', `${sandbox.name} no longer exists. Destroy it to free its name.`);
  }
  try {
    if (candidate.state !== 'running') {
      lock.step({ type: 'start' });
      await sandbox.provider.start(sandbox.ref, sandbox.operation(task));
    }
    return await connect(lock, task);
  } catch (error) {
    sandbox.log.write(`Could not start: ${messageOf(error)}`);
    await observe(lock).catch(() => undefined);
    task.signal.throwIfAborted();
    throw error;
  }
}

/** The sandbox must be running. */
export async function connect(lock: Lock, task: Task): Promise<SandboxSession> {
  const { sandbox } = lock;
  const session = await openSession(sandbox, sandbox.operation(task), mayHaveRewound(sandbox.state));
  lock.setSession(session);
  sandbox.lastUsed = Date.now();
  sandbox.log.write(
    `Connected. Files travel by the ${session.transport} transport: ${session.transportReason}`,
  );

  await sandbox.attempt('continue suspended programs', () => continueSuspended(lock, session));
  for (const part of sandbox.parts) {
    await sandbox.attempt('set up the link', async () => {
      const attachment = await part.attach?.(session);
      if (attachment) session.own(attachment);
    });
  }
  lock.step({ type: 'connected', firstBoot: sandbox.firstBoot !== undefined });

  const { closed } = session.sandbox;
  if (closed.aborted) reconnect(sandbox, session);
  else closed.addEventListener('abort', () => reconnect(sandbox, session), { once: true });
  return session;
}

/** The sandbox goes on as it is. */
export async function disconnect(lock: Lock): Promise<void> {
  const { session, backoff } = lock.sandbox;
  backoff.cancel();
  lock.setSession(undefined);
  await session?.dispose();
}

/** Brings changes back first. */
export async function syncAndDisconnect(lock: Lock): Promise<void> {
  const { sandbox } = lock;
  if (!sandbox.session) return;
  for (const part of sandbox.parts) await part.willDisconnect?.();
  await disconnect(lock);
  for (const part of sandbox.parts) await part.didDisconnect?.();
}

/** Asks the provider for the true state. Never wakes. */
export async function observe(lock: Lock): Promise<Candidate | undefined> {
  const { sandbox } = lock;
  let candidate;
  try {
    if (sandbox.record.replacing) await removeReplaced(lock);
    candidate = await verifyIdentity(lock);
  } catch (error) {
    if (!sandbox.openSession)
      lock.step({ type: 'out-of-reach', reason: messageOf(error), needsKey: hasCode(error, 'needs-key') });
    throw error;
  }
  const found = candidate?.state ?? 'absent';
  const reason = sandbox.lastSession?.lossReason;
  sandbox.expiresAt = candidate?.expiresAt;
  lock.step({ type: 'observed', found, reason });
  for (const part of sandbox.parts) {
    if (found === 'stopped') part.didStop?.(reason ?? `${sandbox.name} has stopped.`);
    if (found === 'absent') part.didStop?.(`${sandbox.name} no longer exists.`);
  }
  return candidate;
}

/** Learns the state of a sandbox that has no session, and connects if it runs. Never wakes, and never throws. */
export function refresh(sandbox: SandboxController): Promise<void> {
  return sandbox.exclusively(async (lock) => {
    if (sandbox.gone || sandbox.openSession) return;
    await disconnect(lock);
    const candidate = await observe(lock).catch(() => undefined);
    if (sandbox.lastSession?.capabilities.reconnect.available === false) return;
    if (candidate?.state === 'running') {
      await connect(lock, unattended()).catch((error: unknown) =>
        lock.step({ type: 'out-of-reach', reason: messageOf(error), needsKey: false }),
      );
    }
    if (sandbox.state.kind === 'unreachable') sandbox.backoff.later(() => void refresh(sandbox));
  });
}

function reconnect(sandbox: SandboxController, lost: OwnedSession): void {
  if (sandbox.session !== lost) return;
  const reason = messageOf(lost.sandbox.closed.reason);
  if (sandbox.lastSession) sandbox.lastSession.lossReason = reason;
  sandbox.log.write(`The link closed: ${reason}`);
  if (sandbox.backoff.allowsAtOnce(Date.now() - lost.openedAt)) return void refresh(sandbox);
  sandbox.notice({ type: 'dropped', reason });
  sandbox.backoff.later(() => void refresh(sandbox));
}
