"""How ordinary a word is in commands, code and error output. A word that is not listed counts as distinctive."""

FILLER = """
a about actually after again against allowed already also always an and another any anymore anything anywhere are aren
as at avoid away back banned bare be because been before being blindly both but by call can cannot codebase come could
did didn directly do does doesn don down each eg either else etc even ever every everything everywhere except fine for
forbidden forget from get give go goes going got had hand has have here how if in inside instead into is isn it its just
keep leave let like limits ll manually may me mean might mine mostly must my nearly need never no nor not nothing of off
often ok okay on once one onto or other our out outside over own plain please prefer project put rather re really
remember repo say see should simply since so some something still stop straight stuff such sure take tell than that the
their them then there these they thing this those through to too under unless until up us use using usually ve very via
want was way we were what when whenever where which while who whole why will with without won would write you your
yourself
"""
# As the place of a rule ("in this codebase", "on the server"), these do not narrow it.
ANYWHERE = """
agent block box call case checkout circumstances code codebase command committed cost debugging environment favor favour
field file flag function future general hand host keyword laptop library live local machine meantime method monorepo
more new option own phone place production purpose real reason repository script server session source statement system
task tree type workstation
"""
EVERYDAY = """
add all api app args base build change check class code command config const create data def default dev directory edit
end error exit fail failure false file first folder found func function git id import index input int item js json key
last lib line list local log main make message model module more most name new none null number object old only open
option output package path print private public py read request response result return run self server service set
source src start string test text time true ts type update user value var version warning work
"""
# The words that most Python, C and Perl libraries hold, and those of a typical web application
COMMON = """
abc able abort above abs absolute abstract abstractmethod accept acceptable access according account across action
active actual addition additional addr address adjust admin affect algorithm alias aliases alive allocated almost along
alpha alternative amount annotations anyway apache appear append application apply appropriate arbitrary argument argv
around array ascii assert assign assignment associated assume async atomic attach attempt attr attribute auth author
auto automatically available await backend background backup backwards bad basename basic baz become begin behavior
behaviour below best beta better between big billing bin binary bind bit blank blob block body bool boolean bound box
branch break broken bsd buf buffer bug builtin button bytearray bytes cache callable callback caller cancel canonical
capture care careful cart case cast catch category cause certain chain char character charset checkout child children
choices choose chr chunk ci classes classmethod clean cleanup clear client clock close cls cluster cmd cmp collections
colon color column combination comma comment commit common compare comparison compat compatibility compatible compile
compiler complete complex component compute concurrent conditions configuration connection considered consistent
constants construct constructor consume container contains content context contextlib contextmanager continue contract
control controller convenience conversion convert copy copyright core correct correctly corresponding count counter
cover cpu cpython creation cross css ctx current currently custom customer cut cycle darwin dashboard database dataclass
dataclasses date datetime db deal debug decimal declared decode decorator defined definition del delay delete delta
dependency dependent depending deploy deprecated depth derived described description descriptor designed desired dest
destination destroy details detect determine dict dictionary difference different digits dir direct dirname disable
discard disk display dist distribution div doc docker docstring documentation doing domain dot double download drop dst
due dummy dump duplicate during dynamic earlier early easier easy effect element elif email emit empty enable encoding
encountered endswith engine enough ensure enter entire entirely entry enum enumerate env environ environment eof equal
equivalent err errno escape eval event exact exactly example exc exclude exclusive exec executable execute exists expand
expected explicit explicitly export expose expression ext extend extensions external extra extract factor factory fake
fall fallback family far fast faster fatal feature feed fetch few field figure filename fileno filter final finally
finished fit fitness fix fixture flag float flush fmt following foo footer force form formatter forward four fragment
frame free front frontend frozen frozenset full fullmatch fully functionality functools further future gen general
generally generated generator generic getattr getcwd getitem getvalue github given glob global gnu good granted greater
group guaranteed guard guess hack handle handler happen hard hasattr hash hashlib head header hello help helper hex
hidden hide high higher hint holds home hook host hostname however html http human idea identical identifier identify
identity idle idx ignore image immediately immutable implementation implicit implied important importlib inc include
incompatible incomplete incorrect indent indicates individual inf info information inherit init initial initialize
inline inner insensitive insert inspect install instance instantiated integer intended interface internal internally
interpreter interrupt invalid invoice invoked isdir isfile isinstance iso issubclass issue iter iterable iterator
itertools itself java job join jsx kept keyboard keyword kind know known kwargs label lambda language large larger later
latest latin layout lazy leading least left legacy len length less letters level library license likely lineno link lint
linux literal little live load loader location lock logger logic login logout long longer look lookup loop low lower
lowercase lru mac machine made magic maintain major malformed manager many map mark marker mask match math max maximum
maxsize maybe mechanism member memory merge meta metaclass metadata meth method middleware migration minimal minimum
minor minus misc mismatch missing mkdir mobile mock mode modify move msg much multi multiline multiple mutable namespace
native necessary negative neither nested net network newer newline next node noqa normal normalize normally notice
notification notify now npm num numeric obj obtain occur offset older omitted opaque operation operator opt optional
optionally ord order org orig origin original otherwise overflow overload overridden override overwrite owner pack pad
page pair param parameters parent parse parser part partial particular partition pass password past patch pathlib
pattern payload payment pending pep per percent perform performance period permission pid pipe pipeline place plan
platform plus pod point pointer policy pool pop port pos position positional positive posix possible possibly post
potential potentially pr pragma pre precedence prefix prepare present preserve pretty prev prevent previous previously
price prior priority probably problems process processes prod produce product profile program progress promise proper
properly property props protocol provided proxy pull pure purpose push python qualified qualname query queue quite quote
raise random range raw reached readable reader readline readme ready real reason received recent recognized recommended
record recursion recursive recursively red redirect reduce ref refer reference regardless regex register registry
regular reject related relative release relevant rely remaining remote remove rename render repeat replace replacement
report repr representation required res reserved reset resolution resolve resource rest restore ret retrieve reuse
reverse review rfc right role root round route router row rstrip ruby rules runtime rust safe same save scalar scan
schema scheme scope script search second secret section security seed seek seems seen segment select semantics send
sense sensitive sent sentinel sep separate separately separator seq sequence serialize session setattr setdefault
setitem setter setup several sha shall shared shell shift short shouldn show shutdown side sig sign signal signature
silently similar simple single size skip sleep slice slots small socket software sometimes sort space span spec special
specific specifically specified speed split splitlines sql ssl stable stack stacklevel staging standard startswith state
statement static staticmethod status std stderr stdin stdlib stdout step storage store stream strict strip struct
structure style sub subclass subclasses subject subprocess subsequent subset success successful successfully suffix
suitable sum super supplied support suppress switch symbol sync syntax sys system tab table tag tail taken target task
team temp tempfile template temporary terminated terms textwrap themselves therefore third though thread three throw
thus timeout timestamp title tmp todo together token toml tools top total trace traceback track trailing transform
translate treat tree trigger try tsx tuple turn twice two txt typically uint unable unchanged undef undefined underlying
underscore unexpected unicode union unique unit unix unknown unlike unlink unpack unquote unset unsigned unsupported
unused upload upon upper uri url urllib usable usage used useful utf utilities utils val valid variable various ver
verbose verify view visible void wait walk warranties weak weakref web well whatever whether white whitespace whose wide
width wildcard win windows within word workaround worker workflow world wrap wrapper writable writer wrong www xml xxx
yaml yarn yes yet yield yml zero zip
"""
