# A real X program that fills the screen with a text field. A click turns it from blue to green. It keeps its
# text in the file "text", and a line for each click, copy and paste in "events".
proc save {name mode text} {
  set file [open $name $mode]
  fconfigure $file -encoding utf-8
  puts -nonewline $file $text
  close $file
}
proc note {args} { save events a "$args\n" }

wm attributes . -fullscreen 1
pack [text .text -background #0000ff -foreground white -font {Sans 20} -insertofftime 0] -fill both -expand 1
bind .text <ButtonPress> { note press %b %X %Y; .text configure -background #00ff00 }
bind .text <ButtonRelease> { note release %b %X %Y }
bind .text <FocusIn> { note focused }
bind .text <Control-Shift-K> { clipboard clear; clipboard append [.text get 1.0 end-1c]; note copied; break }
bind .text <<Paste>> { tk_textPaste .text; note pasted; break }
bind .text <Escape> { .text delete 1.0 end; .text configure -background #0000ff; save events w "" }
bind .text <<Modified>> { save text w [.text get 1.0 end-1c]; .text edit modified 0 }
focus .text
