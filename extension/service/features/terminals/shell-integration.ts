const mark = (code: string) => String.raw`\e]633;${code}\a`;

/** Not the standard `Cwd`, which VS Code takes for a folder of the host's and starts split terminals in. */
export const CWD_MARK = 'P;SandpiperCwd=';

/**
 * Runs before each of bash's prompts and sends VS Code's command marks (OSC 633). As a variable, it needs no
 * file in the sandbox, runs after the user's own start-up files, and is ignored by other shells.
 *
 * PS0 is expanded only when a command is about to run. Its arithmetic notes that, so that an empty line does
 * not repeat the last exit code.
 */
export const PROMPT_COMMAND = [
  '__sandpiper_code=$?',
  `printf '${mark('D%s')}' "\${__sandpiper_ran:+;$__sandpiper_code}"`,
  `printf '${mark(`${CWD_MARK}%s`)}' "\${PWD//[[:cntrl:]]/}"`,
  '__sandpiper_ran=',
  `[[ $PS1 == *633\\;A* ]] || PS1='\\[${mark('A')}\\]'$PS1'\\[${mark('B')}\\]'`,
  `[[ $PS0 == *633\\;C* ]] || PS0=$PS0'${mark('C')}\${__sandpiper_code:$((__sandpiper_ran=1)):0}'`,
  'export -n PROMPT_COMMAND',
].join('; ');
