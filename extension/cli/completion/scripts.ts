// Each script hands the line so far to "sandpiper __complete", in a variable, since every shell splits and quotes
// arguments in its own way. The answer has a candidate on each line, with a tab before its description. Without
// any, the shell completes file names.

const BASH = String.raw`_sandpiper() {
  local candidate word=$2
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    [[ $candidate == "$word"* ]] && COMPREPLY+=("$candidate")
  done < <(SANDPIPER_LINE=${'$'}{COMP_LINE:0:COMP_POINT} sandpiper __complete 2>/dev/null </dev/null)
  if [[ ${'$'}{COMPREPLY[0]} == *: ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _sandpiper sandpiper
`;

const ZSH = String.raw`#compdef sandpiper
_sandpiper() {
  local candidate description
  local -a whole partial
  while IFS=$'\t' read -r candidate description; do
    if [[ $candidate == *: ]]; then partial+=($candidate)
    else whole+=("$candidate${'$'}{description:+:$description}"); fi
  done < <(SANDPIPER_LINE="${'$'}{words[1,CURRENT-1]} $IPREFIX$PREFIX" sandpiper __complete 2>/dev/null </dev/null)
  compset -P '--*='
  if (( $#partial )); then compadd -S '' -a partial; fi
  if (( $#whole )); then _describe sandpiper whole; else _files; fi
}
if [[ $funcstack[1] == _sandpiper ]]; then
  _sandpiper "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
  compdef _sandpiper sandpiper
fi
`;

const FISH = String.raw`function __sandpiper_complete
    set -l word (commandline --cut-at-cursor --current-token)
    set -lx SANDPIPER_LINE (commandline --cut-at-cursor --current-process | string join ' ')
    set -l candidates (sandpiper __complete 2>/dev/null </dev/null)
    if set -q candidates[1]
        set -l flag (string match -r -- '^--[^=]*=' "$word")
        printf '%s\n' "$flag"$candidates
    else
        __fish_complete_path "$word"
    end
end
complete -c sandpiper -e
complete -c sandpiper -f -a '(__sandpiper_complete)'
`;

const POWERSHELL = String.raw`Register-ArgumentCompleter -Native -CommandName sandpiper, sandpiper.cmd -ScriptBlock {
  param($word, $command, $cursor)
  $length = $cursor - $command.Extent.StartOffset
  $env:SANDPIPER_LINE = $command.Extent.Text.PadRight($length).Substring(0, $length)
  try { $lines = @(sandpiper __complete 2>$null) } finally { $env:SANDPIPER_LINE = $null }
  $flag = if ($word -match '^--[^=]*=') { $Matches[0] } else { '' }
  foreach ($line in $lines) {
    $candidate, $description = $line -split '\t', 2
    if (-not $description) { $description = $candidate }
    [System.Management.Automation.CompletionResult]::new("$flag$candidate", $candidate, 'ParameterValue', $description)
  }
}
`;

/** By shell: its script, and the line that loads it from the file that the shell starts with. */
export const SHELLS = {
  bash: { script: BASH, file: '~/.bashrc', line: 'eval "$(sandpiper completion bash)"' },
  zsh: { script: ZSH, file: '~/.zshrc', line: 'eval "$(sandpiper completion zsh)"' },
  fish: { script: FISH, file: '~/.config/fish/config.fish', line: 'sandpiper completion fish | source' },
  powershell: {
    script: POWERSHELL,
    file: '$PROFILE',
    line: 'sandpiper completion powershell | Out-String | Invoke-Expression',
  },
};
