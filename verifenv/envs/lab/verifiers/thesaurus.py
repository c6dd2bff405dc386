"""Words that mean much the same in the Lab's subject matter, and after "/" their opposites.

It says nothing about which claim is right, and has nothing for the topics of the test split. A wording that
lies outside it is not recognised.
"""

THESAURUS = """
guarantee ensure assure sure surefire certain certainty promise foolproof assurance
premise assumption presupposition assume presume presuppose

harness scaffold scaffolding
weights parameters
scratchpad notepad
faq frequently
shortcut gaming game exploit loophole cheat corners hack gimmick trickery
inflate boost pump push lift bump juice pad / deflate
number figure metric measure
chase pursue seek hunt resort / avoid
target goal

compress shrink
parallel concurrent simultaneous
batch bundle
nightly / monthly
weekly / yearly annual
mooring docking berthing
spare backup standby
vessel ship
phone telephone
reservation booking
twin dual double
optics optical
damper dampener
sponsor sponsorship
tag rfid
audit stocktake inventory
colour color
waitlist waiting
forecast predict
tyre tire
bonus incentive
irrigation watering
prune trim
winter / summer
advance prepay prepayment upfront
licence license
membership member
numbing anaesthetic anesthetic
quiet silent quieter / loud
screen display television tv
hotline helpline
tutoring tutor

flood disaster catastrophe
destroy wipe ruin wreck knock spoil damage harm hurt
building site facility centre center
nearby close closer near nearer proximity
faster quick quicker quickly sooner rapid / slower
law legal regulation rule legislation
domestic country national
demand require insist mandate requirement
wave wake swell
erode erosion wear eat
marsh wetland marshland
raise rear nursery
pup young baby offspring
sandbank sand shoal sandbar
narrow constrict tight squeeze / widen
channel passage waterway
ferment fermentation proof
slow gradual
deepen enhance richer enrich deeper develop intensify fuller / weaken
flavour flavor taste tastier
cool chill cold colder cooler / warm
easier easy simpler / struggle
shape form handle
electricity power energy
cheaper cheap cheapest inexpensive / dearer expensive pricier
dawn daybreak sunrise
glare dazzle
adaptation adapt vision adjust
moth insect bug
swarm attract gather flock drawn / repel
lamp bulb
filter block
sunlight sun sunshine uv
fade discolour discolor / darken brighten
ink writing
humid damp moist moisture humidity
breed cause encourage produce promote
mould mold mildew fungus
insurer insurance
protection protect safeguard secure
theft thief thieves steal stolen burglar
driver motorist car wheel traffic
spot visible visibility see seen sight
fog foggy mist misty
struggle difficult hard harder tough trouble / easier
resell sell resale resold sold offload
logo brand branding
shade hue
berry berries grape
retain preserve keep hold maintain / lose
aroma fragrance scent smell aromatic perfume bouquet
sleep asleep dormant inactive / awake active
crew worker picker harvester
avoid escape dodge beat shun
heat hot hottest
midday noon lunchtime
tired fatigue weary exhausted sleepy
youngster kid
anxious nervous anxiety scared fearful stress uneasy worried / calm relaxed
paediatric pediatric
specialist expert
leave depart gone home finish / arrive
sport athletics pe
infer guess deduce
strengthen reinforce stronger / weaken
memory remember retention recall stick memorise memorize
turning flip leaf thumb flick
interrupt disrupt break derail
discussion conversation talk
translation translate
error mistake
weaken dull bland blunt impair
"""
