"""Small templates that must render, or fail, as they do in jinja2."""

VARIABLES = {
    "s": "  Héllo <b> wörld, ǆ 日本 \n",
    "xs": [3, 1, 2],
    "words": ["b", "A", "a", "C"],
    "d": {"z": 1, "a": [1.5, None, True], "items": "x", "q": 'it\'s "<&>" \\ \n\x01\x7f\u00a0\u2028😀', "e": {}},
    "people": [{"name": "Bo", "age": 3, "pet": {"kind": "cat"}}, {"name": "al", "age": 5}, {"name": "Cy", "age": 3}],
    "floats": [0.1, 1.0, -0.0, 1e15, 1e16, 1.5e-4, 1e-5, 1e300, 123456789.125],
    "nothing": None,
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4 / 8, 7 // 2, -7 // 2, 7 % -3, -7 % 3, 2 ** 3 ** 2, 2 ** -1, -2 ** 2, 7.5 // 2, -7.5 % 2, true + true, +1
1_000, 1e3, 2.5E-2, floats, floats | tojson
1 ~ 2 * 3, 'a' ~ nothing ~ missing ~ xs ~ true, 'a' 'b' "c"
'ab' * 2, 2 * [1], 'a' * -1, xs + [4], (1,) + (2,), (), (1), [1, 2,], {'a': 1, 2: (3,), 'a': {'b': {}},}
1 < 2 < 3, 3 > 2 > 2, 1 == 1.0 == true, 'a' < 'b', [1, 2] <= [1, 3], [1] == (1,), nothing == missing, missing == other
{'a': 1, 'b': 2} == {'b': 2, 'a': 1}, d != d, 'é' > 'z', 2 >= 2, [1] < [1, 0]
0 or 'x', 1 and [], not 0, not 1 == 2, nothing or missing, 'a' if 0 else 'b' if 0 else 'c', 'a' if 0, 1 or 1 / 0
'<b>' in s, '' in s, 'z' in d, 1 not in xs, 'a' in missing, missing in xs, missing in d, not 'a' in 'b'
'\n\t\\\'\"\x41\u00e9\U0001F600\101\0\d', "it's", '"', '}} %}'
s[3], s[-2], s[99], xs[-1], xs[3], xs[-4], xs.0, people.0.pet.kind, d['z'], d.nope, nothing.x, nothing[0], xs['a']
s[2:7], s[::-1], s[-5:], s[:-99], s[9:2:-2], xs[1:], xs[::-1], xs[:none], xs[5:], xs[-9::2], xs[::99], xs[99::-1]
d['items'], d.items() | list, d.keys() | list, d.values() | list, d.get('z'), d.get('n'), d.get('n', 4), d.copy() == d
d.keys is defined, d['keys'] is defined, xs.append is defined, d.update is defined, s.role is defined
d | tojson, d | tojson(indent=2), d | tojson(ensure_ascii=true, sort_keys=true), d | tojson(separators=(',', ':'))
[] | tojson(indent=1), xs | tojson(indent=0), xs | tojson(indent='\t'), {1: 2, none: 1.5, false: (1,)} | tojson
d | string, nothing | string, missing | string, s | safe ~ (d | tojson | safe) ~ d.q | e
s | trim, 'xxaxx' | trim('x'), 5 | trim, nothing | trim, missing | trim, '\x1c\u3000a\u00a0' | trim, '\u200b' | trim
s | upper, s | lower, 'straße' | upper, 'éCOLE x' | capitalize, "they're a-b (c) 1x" | title, "they're 1x".title()
s | length, xs | count, d | length, missing | length, s | first, s | last, xs | first, [] | first, d | first
missing | default('x'), nothing | default('x'), '' | d('x', true), missing | default, 0 | default(1, boolean=true)
xs | join, xs | join(', '), people | join('/', attribute='name'), 'abc' | join('-'), missing | join, '-'.join(words)
'ab' | list, d | list, missing | list, xs | reverse | list, s | reverse, d | items | list, missing | items | list
xs | sort, words | sort, words | sort(reverse=true), words | sort(case_sensitive=true), people | sort(attribute='age')
d | dictsort, {'a': 2, 'b': 1} | dictsort(by='value'), words | unique | list, xs | min, words | max, [] | max, xs | sum
people | map(attribute='name') | list
people | map(attribute='pet.kind', default='-') | list, words | map('upper') | list
words | map('replace', 'a', 'z') | join, people | sum(attribute='age'), nothing | map('trim') | list
people | selectattr('age', 'equalto', 3) | list, people | rejectattr('pet') | list
people | selectattr('pet', 'defined') | list
xs | select('odd') | list, xs | reject('>', 1) | list, [0, 1, ''] | select | list, words | select('in', 'ab') | list
'true' if [] | select else 'false', xs | select is sequence, xs | select is iterable
'42' | int, ' -4.7 ' | int, 'x' | int, 'x' | int(7), 3.9 | int, nothing | int
'1e2' | float, 'x' | float, 2 | float, -3 | abs
2.5 | round, 2.675 | round(2), 3 | round, 2.11 | round(1, 'ceil'), 2.19 | round(1, 'floor')
'a\nb\n\nc\n' | indent, 'a\r\n\nb' | indent(2, true, true), 'a\nb' | indent('> '), '' | indent(first=true)
s | replace('l', 'L'), s | replace('l', '', 1), 'aé'.replace('', '-'), 'aaa'.replace('aa', 'b'), 12 | replace(1, 3)
'%s=%d %r 100%%' % ('a', 2.7, 'b'), '%s' % xs, '%s-%s' | format(1, 2)
'{} {{}} {}'.format(1, 'a'), '{1}{n}'.format(1, 2, n=3)
s.strip(), s.lstrip(), s.rstrip(), s.strip(' \n本'), s.lstrip(none), s.strip(''), s.upper(), s.lower(), s.capitalize()
s.split(), s.split(none, 1), s.rsplit(none, 1), s.split('l'), s.split('<b>')[-1]
'aaa'.rsplit('aa'), s.split(' ', maxsplit=2)
''.split(), ''.split(','), ' a '.split(none, 0), s.rsplit('l', 1)
'a\r\nb\rc\u2028\n'.splitlines(), 'a\r\nb'.splitlines(true)
s.startswith('  H'), s.endswith(('x', '\n')), s.startswith(''), s.find('w'), s.rfind('l')
s.find('?'), s.count('l'), s.index('<')
s.partition('<b>'), s.rpartition('l'), s.partition('?'), s.rpartition('?')
s.removeprefix('  Hé'), s.removesuffix('?'), s.removesuffix('本 \n')
xs.index(2), xs.count(1), range(3) | list, range(5, 0, -2) | list, range(2, 1) | list
dict(a=1), dict(d, z=2), dict([(1, 2)])
3 is odd, 3 is even, 9 is divisibleby 3, 9 is divisibleby(2), 1 is eq 1, 1 is not in xs
false is sameas false, 0 is sameas false
'ab' is lower, 'Ab' is upper, '1' is lower, range is callable, xs | length is gt 2, not missing is defined, -1 | abs
strftime_now('%Y') | length, strftime_now is defined, strftime_now('%%')
missing.x
missing[0]
missing + 1
missing()
missing | tojson
missing < 1
'a' + 1
'a' + nothing
'a' + xs
1 in s
1 in nothing
nothing | length
nothing | list
1 / 0
1 % 0
xs.append(1)
s.split('')
xs[::0]
xs.index(9)
range(100001)
s | nonsense
s is nonsense
s | trim(nonsense=1)
'%s %s' % 1
raise_exception('no')
1 +
(1
1 $ 2
'\x4'
""".strip().splitlines()

KINDS = ["defined", "undefined", "none", "true", "false", "boolean", "integer", "float", "number", "string"]
KINDS += ["mapping", "iterable", "sequence"]

STATEMENTS = [
    "",
    "text { } # % }} %} #}\n\n",
    "a\r\nb\rc{{ 'x\r\ny' }}{% if 1 %}\r\nd{% endif %}\r\n",
    "{% for v in [missing, none, true, false, 0, 1.0, '', [], (), {}, namespace()] %}"
    + "".join(f"{{{{ v is {kind} }}}}" for kind in KINDS)
    + "{{ not v }}\n{% endfor %}",
    "{% if 0 %}a{% elif nothing %}b{% elif xs %}c{% else %}d{% endif %}{% if 0: %}a{% else: %}e{% endif %}",
    "{% for x in xs %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last, loop.length,"
    " loop.previtem, loop.nextitem, loop.cycle('a', 'b'), loop.depth, loop['index'] }}{% endfor %}",
    "{% for x in xs if x > 1 %}{{ x }}{{ loop.last }}{% else %}none{% endfor %}",
    "{% for x in [] %}{% else %}e{% endfor %}",
    "{% for k, v in d.items() %}{{ k }}={{ v }};{% endfor %}{% for (a, b), c in [('xy', 1)] %}{{ b, c }}{% endfor %}",
    "{% for x in xs %}{% for y in 'ab' %}{{ loop.index }}{% endfor %}{{ loop.index }}{% endfor %}{{ x }}{{ loop }}",
    "{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x == 4 %}{% break %}{% endif %}{{ x }}{% endfor %}",
    "{% for x in xs %}{% break %}{% else %}else{% endfor %}{% for x in missing %}x{% endfor %}",
    "{% set n = 0 %}{% for x in xs %}{{ n }}{% set n = n + x %}{{ n }}{% endfor %}{{ n }}",
    "{% for x in xs %}{% if loop.first %}{% set y = 1 %}{% endif %}[{{ y }}]{% endfor %}",
    "{% if 1 %}{% set xs = xs[1:] %}{% endif %}{{ xs }}{% set a, b = xs %}{{ b }}{% set t = 1, 2 %}{{ t }}",
    "{% set ns = namespace({'m': 1}, n=0) %}{% for x in xs %}{% set ns.n = ns.n + x %}{% endfor %}{{ ns.n, ns['m'] }}",
    "{% set ns = namespace() %}{% set ns.self = ns %}{{ ns.self.self == ns }}",
    "{% set t %} a{{ 1 }} {% endset %}[{{ t }}]{% set u | trim | upper %} b {% set z = 1 %}{% endset %}{{ u }}{{ z }}",
    "{% filter upper | replace('A', 'x') %}a{{ 'b' }}{% endfilter %}",
    "{% with a = 1, xs = xs[0] %}{{ xs }}{% endwith %}{{ a }}",
    "{% macro m(a, b=a ~ '!', c=none) %}{{ a }}{{ b }}{{ c }}{% endmacro %}{{ m(1) }}{{ m(1, c=2) | length }}{{ m() }}",
    "{% macro f(n) %}{{ n }}{% if n %}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(50) }}",
    "{% macro m() %}{{ late }}{{ x }}{% set late = 2 %}{% endmacro %}{% set late = 1 %}{% macro n() %}{{ late }}{{ x }}"
    "{% endmacro %}{% for x in xs %}{{ n() }}{% endfor %}",
    "{% for x in xs %}{% generation %}{{ x }}{% set y = 1 %}{% endgeneration %}{{ y }}{% endfor %}",
    "a {% raw %}\n{{ x }} {% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw -%} d",
    "{% for x in nothing %}{% endfor %}",
    "{% for a, b in xs %}{% endfor %}",
    "{% set a, b = xs %}",
    "{% set d.z = 2 %}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% macro m(a) %}{% endmacro %}{{ m(b=2) }}",
    "{% if 1 %}",
    "{% endif %}",
    "{% if 1 %}{% endfor %}",
    "{% break %}",
    "{% nonsense %}",
    "a {# open",
    "{{ 'open }}",
    "{{ 1",
]

CASES = ["{{ " + expression + " }}" for expression in EXPRESSIONS] + STATEMENTS
