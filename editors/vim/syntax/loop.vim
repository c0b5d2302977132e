" Syntax highlighting for loop.
if exists('b:current_syntax')
  finish
endif

syntax keyword loopReserved and else extends fn for if import in iterate let module not or repeat
syntax keyword loopReserved return solver then

function! s:Words(group, before, words, after) abort
  execute 'syntax match' a:group '/\v' . a:before . '<%(' . join(split(a:words), '|') . ')>' . a:after . '/'
endfunction

call s:Words('loopConstant', '', '
      \ false infinity iteration progress step steps stratum training true
      \ ', '%(\s*\=[^=])@!')
call s:Words('loopBuiltin', '', '
      \ abs acos angle arange atan2 attention broadcast concat cos dot erf exp
      \ exp_map expm1 float floor fold full len log log1p log_map matmul max
      \ maximum mean min minimum normal normalize pad project random range
      \ reshape retract round rsqrt shape shift sigmoid sin slerp split sqrt
      \ stop_gradient sum surrogate tanh tensor toward transport transpose
      \ uniform versine vjp where with_gradient
      \ ', '\(@=')
call s:Words('loopType', '%(%(:|-\>)\s*)@<=', '
      \ float point tangent token vector
      \ ', '')
" These are keywords only before an operand or a block, and otherwise names.
call s:Words('loopKeyword', '', '
      \ at batch block buffer clip damp ema flow geometry gradient halt inject
      \ input last loss metric most of option over param readout require
      \ restarts schedule segments select state steps target through train unit
      \ vote
      \ ', '\ze\s+%(%(and|else|for|if|in|or|then)>)@![[:alnum:]_"([{]')

syntax match loopDefinition /\v%(<%(fn|module|solver|extends)\s+)@<=\w+/
syntax match loopMember /\.\h\w*/
syntax match loopNumber /\v%(<\d+%(\.\d+)?|[[:alnum:]_.]@<!\.\d+)%([eE][+-]?\d+)?>/
syntax match loopEscape /\\["\\]/ contained
syntax region loopString start=/"/ end=/"\|$/ contains=loopEscape
syntax match loopComment /#.*/ contains=@Spell
syntax match loopDocumentation /##.*/ contains=@Spell

highlight default link loopReserved Statement
highlight default link loopKeyword Keyword
highlight default link loopConstant Constant
highlight default link loopBuiltin Function
highlight default link loopType Type
highlight default link loopDefinition Identifier
highlight default link loopNumber Number
highlight default link loopEscape SpecialChar
highlight default link loopString String
highlight default link loopComment Comment
highlight default link loopDocumentation SpecialComment

let b:current_syntax = 'loop'
