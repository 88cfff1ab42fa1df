"""Things of homes and public rooms, by kind. `nouns.py` explains the notation."""

HOME = {
    "furniture, seat": """
*chair | chair, office chair, dining chair, plastic chair, backrest of a chair 55-130 tall; *armchair 65-130;
*stool | stool, bar stool 45-110 tall; *bench 80-250 wide; *couch, sofa, settee, loveseat 110-350 wide;
rocking chair 70-130; high chair 70-115 tall; beanbag, bean bag 60-140; ottoman, footstool, pouf 35-110;
deck chair, sun lounger 80-200
""",
    "furniture": """
*table, dining table | table, dining table, round table, table top 55-450 any wide; *desk 80-250 any wide;
*coffee table 50-150 wide; side table, end table 35-80; *nightstand, bedside table, night table 35-80;
*bed 150-240 wide; bunk bed 170-230; crib, cot 90-150; mattress 120-220; headboard 90-220 any;
*cabinet, cupboard | cabinet, kitchen cupboards, wall cabinet, cupboard door 40-450 any;
*wardrobe, closet 120-320 any; *dresser, chest of drawers 60-190; sideboard 90-240 wide; *drawer 25-110 any;
*shelf, shelves, shelving unit | shelf, shelving unit 40-350; *bookshelf, bookcase 60-320;
filing cabinet, file cabinet 50-160; locker 40-300 any; tv stand 70-220 wide; display case 60-230;
*counter, countertop, worktop | kitchen counter 80-550 any wide; kitchen island 100-320 wide;
reception desk 130-450 wide; coat rack, coat stand 50-200 tall; shoe rack 45-130; wine rack 25-160;
clothes rack 90-200; lectern, podium 90-140 tall; room divider, partition 110-400 any; workbench 100-320 wide;
dressing table 80-170; safe | steel safe 25-160; storage chest, trunk | storage chest 50-140; hammock 180-380;
playpen 80-180; umbrella stand 35-80
""",
    "fixture": """
*door | door, wooden door, glass door, closed door 130-330 any tall;
*window | window, window frame 45-450 any; garage door, roller door 200-600 any; gate 90-500 any;
elevator, lift | elevator door 190-300 any; *radiator | heating radiator 40-280 any;
*sink, basin, washbasin | kitchen sink, bathroom sink 30-130 any; *faucet, tap 12-50; *toilet 45-95;
urinal 40-110; bidet 40-70; *bathtub, bath 120-200 wide; shower | shower cubicle 80-240 any; shower head 8-45;
towel rail, towel rack 30-150 any; fireplace 70-220 any; *light switch, switch | light switch 6-20 any;
*power outlet, socket, outlet | power outlet 6-25 any; thermostat 7-18 any; smoke detector, smoke alarm 8-18;
fire alarm 8-20 any; air vent, vent 12-120 any; door handle, doorknob 5-40; doorbell 4-16 any;
intercom 10-35 any; coat hook, hook | wall hook 4-60; *stairs, staircase 90-700; handrail, railing 70-700 any;
pillar, column | pillar 180-500 tall; pipe 30-600; windowsill 50-400 any wide; *curtain, drape 90-450 any;
*blind | window blinds 50-320 any; shower curtain 140-240 any; fuse box, electrical panel 25-180 any;
boiler, water heater 50-190; hand dryer 20-70; soap dispenser 10-32; paper towel dispenser 22-55;
mailbox, letterbox 25-130; drinking fountain 35-120; security camera 7-35; ceiling fan 70-160;
fence 100-900 any; turnstile 80-160
""",
    "light": """
*lamp | table lamp, desk lamp 20-90; *floor lamp, standing lamp 100-210 tall; lampshade 15-60;
*ceiling light | ceiling light, pendant lamp 15-160 any; chandelier 40-130; wall light, sconce 12-50;
light bulb, bulb | light bulb 5-18; lantern 12-55; *candle 4-32; candlestick, candle holder 8-45;
flashlight, torch 8-35; headlamp 6-22; string lights, fairy lights 40-500 any; night light 5-18;
work light, floodlight 15-180
""",
    "appliance": """
*refrigerator, fridge 50-210 any; freezer 70-200 any; *oven 45-95 any;
*stove, cooker, hob, cooktop 45-125 any; *microwave, microwave oven 38-75 any wide; *dishwasher 55-95 any;
*washing machine, washer 60-105 any; tumble dryer, clothes dryer 60-105 any;
range hood, extractor hood 50-125; *toaster 20-45; toaster oven 30-55;
*kettle | electric kettle, tea kettle 16-34; *coffee machine, coffee maker, espresso machine 22-80;
coffee grinder 14-48; blender 25-55; food processor 25-48; stand mixer 28-48; hand mixer 16-38; juicer 20-48;
rice cooker 20-42; slow cooker 25-48; air fryer 26-44; waffle maker 20-40; bread maker 28-45;
water dispenser, water cooler 35-150 tall; vending machine 140-210 any tall;
*vacuum cleaner, vacuum, hoover 35-130; robot vacuum 26-40; iron | clothes iron 20-35; sewing machine 30-55;
*fan | electric fan 18-150; heater, space heater 22-90; air conditioner 45-125; air purifier 25-85;
humidifier 16-55; dehumidifier 35-70; hair dryer, hairdryer 16-32; hair straightener 20-35;
barbecue, grill | barbecue grill 40-160
""",
    "decoration": """
*picture, painting, artwork | framed picture, painting 18-220 flat; *photo, photograph 8-45 flat;
*poster | poster, poster on a wall, poster of a person, advertising poster 28-220 flat;
picture frame, photo frame 10-50 any; *mirror 15-230 any; *clock | wall clock, table clock 10-70 any;
alarm clock 6-20; *vase 10-80; figurine, ornament 4-40; statue, sculpture 25-240; trophy 12-65; globe 18-55;
*rug, carpet | rug 70-450 flat wide; doormat 45-130 flat; *pillow, cushion 28-95; tapestry 60-280 flat;
flag 20-260 any; banner 70-450 any; wreath 22-75 any; balloon 18-60; snow globe 7-20; seashell 3-25;
aquarium, fish tank 28-190; christmas tree 60-280; piggy bank 9-26; hourglass 7-32;
map | wall map 25-220 flat; *sign | sign, sign on a wall, warning sign 10-220 flat; exit sign 18-50 any;
certificate 20-55 flat
""",
    "plant": """
*plant, potted plant, houseplant, pot plant | potted plant, leaves of a houseplant 12-240; cactus 6-130;
*flower, bouquet | flower, bouquet of flowers 8-90; flower pot, planter | empty flower pot 8-90;
tree 150-1500; bush, shrub, hedge 50-500
""",
    "linen": """
*blanket | blanket, folded blanket 35-250 any; duvet, quilt 90-250 any; bedsheet 35-260 any;
*towel | towel, folded towel 20-160 any; dish towel, tea towel 18-75 any; tablecloth 70-320 any;
placemat 28-52 flat; *napkin, serviette 9-45 any; bath mat 45-120 flat;
*cloth, rag | cleaning cloth 10-60 any; sleeping bag 32-230; apron 45-105 any; oven mitt, oven glove 18-42
""",
    "tableware, dish": """
*cup, mug, coffee cup, coffee mug, teacup | cup, coffee mug, paper cup, plastic cup 6-17;
*glass, drinking glass, tumbler | drinking glass 7-19; wine glass 13-26; *bowl 9-36; *plate 14-36 any;
saucer 10-18 any; platter 28-55 any; egg cup 4-9; teapot 14-32; coffee pot 14-32; jug, pitcher 12-34;
carafe, decanter 18-36; travel mug 13-25; sugar bowl 7-16; gravy boat 13-25; butter dish 12-23
""",
    "cutlery, utensil, silverware": """
*fork 12-24 any; *knife | table knife, kitchen knife 14-38 any; *spoon, teaspoon, tablespoon 10-25 any;
chopsticks 18-30 any
""",
    "utensil": """
spatula 22-40 any; ladle 24-40; whisk 20-38; tongs 18-45; peeler | vegetable peeler 10-20; grater 12-34;
wooden spoon 22-40 any; rolling pin 25-55; can opener 12-23; bottle opener 7-18 any; corkscrew 9-20;
garlic press 14-21; pizza cutter 15-25; potato masher 22-33; ice cream scoop 16-24; colander 20-42;
sieve, strainer 15-42; funnel 8-26; measuring cup, measuring jug 8-22; nutcracker 12-22; cleaver 24-36 any;
straw | drinking straw 14-26 any; cookie cutter 4-12; skewer 15-42 any; citrus squeezer 10-24
""",
    "cookware, kitchenware": """
*pot, saucepan, cooking pot | cooking pot, saucepan 16-48; *pan, frying pan, skillet | frying pan 24-56;
wok 32-62; lid | pot lid, plastic lid 6-36 any; baking tray, baking sheet 28-55 any; baking dish 20-45;
cake tin 17-34; muffin tin 24-42; *cutting board, chopping board 20-55 any; mortar and pestle 9-22;
french press 15-27; moka pot 12-26; knife block 18-40; dish rack 30-60; spice rack 20-60; bread bin 28-48;
kitchen scale 13-28; kitchen timer 5-11; salt shaker, salt | salt shaker 5-15;
pepper mill, pepper grinder 9-32; coaster 8-13 flat; trivet 14-26 any; ice cube tray 16-32; fruit bowl 18-42;
cake stand 18-36; *paper towel, kitchen roll | roll of paper towels 18-34;
aluminum foil, foil | roll of aluminum foil 24-48; plastic wrap, cling film 24-48; napkin holder 10-22;
utensil holder 12-38; water filter | water filter jug 20-32
""",
    "container": """
*box, carton, cardboard box | cardboard box, small product box, closed box 6-130; shoebox 26-42;
gift box 7-55; *crate | plastic crate, wooden crate 28-130; *basket | wicker basket, plastic basket 16-80;
*storage box, storage bin, tote | plastic storage box 20-95; *tray 16-65 any; *bucket, pail 18-48;
*bottle | bottle, plastic bottle, glass bottle 9-38; *jar 5-28; *can, tin, tin can | tin can of food 5-20;
canister, tub | cylindrical canister with a lid 9-34; food container, lunch box | plastic food container 9-34;
thermos, flask | thermos flask 16-38; cooler, cool box | cooler box 30-85; laundry basket, hamper 38-85;
*trash can, bin, trash bin, garbage can, waste bin, wastebasket, dustbin, rubbish bin 20-125;
recycling bin 30-125; dumpster, skip 130-450; tube | squeeze tube 7-24; spray bottle 14-33;
spray can, aerosol 11-28; packet, sachet, pouch | plastic packet 6-35 any; jewelry box 6-32; ashtray 7-18;
bottle cap, cap | bottle cap 2-7; egg carton 14-32; pizza box 24-52; matchbox, matches 4-12
""",
    "bag": """
*bag | bag, tote bag, shopping bag 20-70; *backpack, rucksack, knapsack 28-75; *handbag, purse 16-50;
*suitcase, luggage 42-95; briefcase 34-52; duffel bag, gym bag 40-95; laptop bag 30-50; paper bag 16-55;
plastic bag 18-65 any; trash bag, garbage bag 35-110; toiletry bag 15-34; camera bag 14-42; sack 40-115
""",
    "belonging": """
*key, keys, keychain | key, bunch of keys, keys on a keyring 4-16 any; car key, key fob 5-13; *wallet 8-21;
*glasses, eyeglasses, spectacles | eyeglasses 11-18; *sunglasses 11-18; glasses case 13-19;
*watch, wristwatch, smartwatch | wristwatch 4-26 any; *umbrella 22-115;
credit card, card | credit card 8-10 flat; id badge, lanyard 8-52 any; passport 11-15 any; coin 1.5-4 any;
banknote, money, cash 11-18 flat; ticket 6-21 flat; lighter | cigarette lighter 5-10;
cigarette pack, cigarettes 8-11; face mask 13-24 any; walking stick, cane 70-130; crutch 95-155;
walker, rollator | walking frame 70-105; wheelchair 85-125; stroller, pram, pushchair 80-125;
hearing aid 1.5-6; child seat | child car seat 45-80; pacifier 4-7
""",
    "jewelry": """
ring | finger ring 1.5-3.5; necklace 8-45 any; bracelet 5-22 any; earring 1-8; medal 4-45 any; brooch 2-8
""",
    "clothing, clothes, garment": """
*jacket, coat 45-135 any; *shirt, blouse 28-95 any; *t-shirt 25-90 any; *sweater, jumper, hoodie 30-95 any;
*trousers, pants, jeans 30-120 any; shorts 28-65 any; dress 60-160 any; skirt 35-105 any; suit 70-165 any;
bathrobe 80-150 any; underwear 14-42 any; *sock 10-45 any; scarf 25-190 any; tie, necktie 25-150 any;
belt 10-125 any; *glove, mitten 15-35 any; *hat | hat, woolly hat 16-45; baseball cap 18-31;
swimsuit 22-80 any; lab coat 80-130 any; laundry | pile of clothes 30-130
""",
    "footwear": """
*shoe, sneaker, trainer | shoe, pair of sneakers 16-40; boot 22-52; slipper 20-34; sandal, flip flop 18-33;
high heel | high-heeled shoe 18-29
""",
    "toiletry": """
*toothbrush 14-26; *toothpaste | tube of toothpaste 9-22; dental floss 4-8; mouthwash 14-27;
*soap | bar of soap 5-12; hand soap, hand sanitizer | pump bottle of hand soap 9-24;
*shampoo, conditioner, shower gel | shampoo bottle 12-29;
lotion, cream | bottle of lotion, jar of face cream 5-25; sunscreen 10-21; deodorant 8-20;
perfume | perfume bottle 5-18; razor 10-18; shaver | electric shaver 11-19; comb 10-24 any; hairbrush 15-27;
hair clip 3-14; hair tie 3-11 any; lipstick, lip balm 5-10; mascara 9-15; nail polish 5-10;
nail clippers 5-10; tweezers 7-14 any; makeup brush 10-22; makeup, cosmetics | makeup palette 6-24;
cotton swabs 6-13; *toilet paper, toilet roll 9-15; *tissue box, tissues 11-28; wet wipes, wipes 12-25;
diaper, nappy 14-42; bathroom scale, scale | bathroom scale 25-40 any
""",
    "medicine, medication": """
*pill bottle, pills 5-14; blister pack | blister pack of tablets 6-14 any; medicine box 6-18;
pill organizer 8-24; inhaler 6-11; syringe 6-17; eye drops 5-10; bandage, plaster | roll of bandage 4-14;
first aid kit 14-48; thermometer 9-32 any; blood pressure monitor 11-26; stethoscope 18-75 any
""",
    "cleaning supply": """
broom 90-160; mop 100-160; dustpan 22-42; *brush | scrubbing brush, hand brush 10-42; *sponge 7-18;
dish soap, washing-up liquid | bottle of dish soap 16-32; detergent | laundry detergent 18-42;
cleaner, bleach | bottle of household cleaner 18-36; duster | feather duster 28-85; squeegee 18-50;
toilet brush 32-50; plunger 35-62; rubber gloves 22-42 any; lint roller 15-25; air freshener 8-26;
ironing board 100-165 any; drying rack, clothes horse 70-190; hanger, coat hanger | clothes hanger 30-50 any;
clothespin, clothes peg 5-10; fly swatter 35-55 any
""",
    "toy": """
*block, cube, brick | wooden toy block, colored cube 1.5-40; *ball, sphere | rubber ball 2-75;
*teddy bear, teddy, stuffed animal, soft toy | teddy bear, plush toy 12-100; doll 12-65; action figure 7-34;
toy car | toy car, toy truck 5-45; toy train 7-55; toy airplane 8-50; toy robot 10-45; toy animal 5-35;
rubber duck 5-14; puzzle, jigsaw | jigsaw puzzle 18-75 any; puzzle cube 5-9; board game 20-55 any;
chessboard, chess set 22-58 any; playing cards | deck of playing cards 8-12 any; dice, die 1-4; domino 4-6;
marble | glass marble 1-3; yo-yo 5-8; spinning top 4-16; kite 50-160 any; rattle | baby rattle 9-19;
dollhouse 35-100; rocking horse 55-105; water pistol 14-60; modeling clay 5-16
""",
    "sports equipment": """
football, soccer ball 18-24; basketball 20-27; volleyball 19-23; rugby ball 25-32; tennis ball 6-8;
baseball 7-8; golf ball 4-5; bowling ball 20-23; exercise ball 45-85; tennis racket, racket 55-75 any;
table tennis bat, paddle | table tennis paddle 23-28 any; shuttlecock 7-10;
baseball bat, bat | baseball bat 60-90; golf club 85-122; hockey stick 85-175; frisbee 20-29 any;
skateboard 55-110; roller skate, ice skate 22-42; ski 110-195 any; snowboard 120-170 any;
surfboard 160-300 any; dumbbell 15-48; kettlebell 17-33; barbell 120-225; yoga mat 55-190 any;
jump rope 15-60 any; foam roller 28-92; treadmill 130-215; exercise bike 90-155; rowing machine 170-250;
punching bag 60-160; boxing glove 24-38; *helmet 22-38; foosball table, table football 100-165 wide;
pool table, billiard table 180-370 wide; table tennis table 150-285 wide; dartboard 38-50 any;
trampoline 95-450; fishing rod 100-320; tent 130-450; binoculars 10-23; goggles 14-22
""",
    "musical instrument, instrument": """
*guitar 85-120; ukulele 50-78; violin 50-64; cello 105-135; *piano 120-280; synthesizer, digital piano 55-145;
drum 25-70; drum kit 120-240; flute 30-72; trumpet 42-58; saxophone 58-85; clarinet 58-70; harmonica 9-18;
accordion 35-62; tambourine 18-30; xylophone 25-140; music stand 50-155; metronome 10-25
""",
    "pet supply": """
pet bowl, dog bowl 12-30; pet bed, dog bed 40-120; litter box 40-68; leash 15-160 any; dog collar 10-55 any;
birdcage, cage 32-160; pet carrier 38-85; scratching post, cat tree 40-185
""",
    "animal": """
*cat 28-85; *dog 30-135; bird 9-55; fish 4-60; rabbit 20-52; hamster 6-17; turtle 9-45; horse 150-290;
cow 160-280; sheep 85-150; goat 75-150; pig 70-190; chicken | live chicken 30-60
""",
    "": """
*person, human, man, woman | person, man, woman, person sitting, child 60-210; mannequin 70-200;
hand | human hand 12-50; cylinder 2-60; pad, mat | flat square mat 3-90 flat; cone 3-35; stone, rock 3-120;
stick | wooden stick 12-160; firewood, log 25-120
""",
}
