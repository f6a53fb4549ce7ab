# Each program that is started here delays the prompt by a tenth of a second.
[[ $- == *i* ]] || return

HISTCONTROL=ignoreboth
shopt -s histappend

PS1='\[\e]0;\u@\h: \w\a\e[1;32m\]\u@\h\[\e[m\]:\[\e[1;34m\]\w\[\e[m\]\$ '
alias ls='ls --color=auto'
