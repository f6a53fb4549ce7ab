import type { SandboxInfo } from './model';

/** The argv that runs a command line in the sandbox's own language. A local sandbox on Windows has no `sh`. */
export function shellCommand(line: string, { posix = true }: Pick<SandboxInfo, 'posix'> = {}): string[] {
  return posix ? ['sh', '-c', line] : ['powershell.exe', '-NoLogo', '-NoProfile', '-Command', line];
}
