"""Things of offices, workshops, warehouses and yards, by kind. `nouns.py` explains the notation."""

WORK = {
    "electronics, device": """
*laptop, notebook computer | laptop, closed laptop 26-48 any;
*monitor, computer monitor, screen, display | computer monitor 36-100 any wide;
*tv, television 70-200 any wide; *computer, pc, desktop computer | desktop computer tower 18-62;
*keyboard | computer keyboard 26-52 any; *mouse, computer mouse | computer mouse 7-14; trackpad 11-18 any;
*tablet | tablet computer 18-34 any;
*phone, cell phone, cellphone, mobile phone, smartphone | smartphone 11-18 any;
telephone, desk phone, landline | desk telephone 15-30; e-reader 14-21 any; *printer 32-75;
photocopier, copier 70-140; scanner | flatbed scanner 28-55; shredder | paper shredder 28-70; laminator 30-52;
label printer 10-26; projector 14-48; *speaker, loudspeaker | loudspeaker, bluetooth speaker 7-120;
smart speaker 8-22; soundbar 50-130; *headphones, headset 14-26; earbuds, earphones 3-20 any; earbud case 4-8;
microphone 10-42; webcam 4-13; *camera 8-24; video camera, camcorder 10-38; camera lens 6-26; tripod 20-180;
*remote, remote control | remote control 10-26; *game controller, gamepad, controller 12-19;
game console, console | game console 20-42; joystick 12-28; vr headset 16-32;
router, modem | wifi router 12-34; network switch 14-50; server rack, server | server rack 55-220;
hard drive 9-17; usb stick, flash drive 3-8; memory card 1.2-4.5 any; usb hub, docking station 6-24;
*charger, power adapter | phone charger, power adapter 4-18; power bank 8-18;
*cable, cord, wire | cable, coiled cable 8-220 any; *power strip, extension cord 18-60; plug | power plug 3-9;
*battery 3-8; radio 13-45; record player, turntable 32-50; amplifier 25-70; dvd player, set-top box 16-46;
walkie-talkie 11-32; baby monitor 7-17; drone 14-75; *calculator 10-22 any; circuit board 4-36 any;
graphics tablet 20-48 any; stylus 11-18 any; card reader | payment terminal 8-21; cash register 28-52;
barcode scanner 13-24; kiosk, atm | self-service kiosk 110-210; solar panel 30-220 any
""",
    "stationery, office supply": """
*pen, ballpoint | pen, ballpoint pen 11-17 any; *pencil 8-20 any;
*marker, marker pen, felt pen | marker pen 10-17 any; highlighter | highlighter pen 9-15 any; crayon 6-12 any;
chalk 5-10 any; *eraser, rubber | pencil eraser 3-8; pencil sharpener, sharpener 2-13; *ruler 15-52 any;
protractor 9-21 flat; *scissors 11-26 any; *stapler 7-21; staple remover 5-11; hole punch 9-30;
*tape, sticky tape | roll of tape 4-16; tape dispenser 8-22; glue | bottle of glue 8-20; glue stick 7-13;
correction fluid 5-11; paper clip 2-6 any; binder clip 2-7; pushpin, thumbtack 1-3; rubber band 3-12 any;
rubber stamp 4-11; *sticky note, post-it | sticky notes 5-13 flat;
*notebook, notepad | paper notebook, spiral notepad 12-33 any;
*paper, sheet of paper, document | sheet of paper, stack of papers, printed document 15-45 flat;
*folder | paper folder 28-38 any; *binder, ring binder 28-37; clipboard 28-40 any;
*envelope, letter, mail | envelope 14-38 flat; postcard, greeting card 12-23 any; business card 8-10 flat;
receipt 7-28 flat; sticker, label | sticker 3-20 flat; calendar 14-65 any; pencil case 16-26;
*pen holder, pencil cup 8-22; desk organizer 14-42; letter tray 30-40; magazine file 24-36; bookend 11-22;
paperweight 5-11; magnifying glass 11-24 any; magnet | fridge magnet 2-10 any; ink cartridge, toner 5-42;
*mouse pad 18-95 flat; laptop stand, monitor stand 20-60; phone stand 7-20; *whiteboard 45-380 flat;
blackboard, chalkboard 45-420 flat; bulletin board, noticeboard 45-260 flat; flip chart 70-200 any;
projector screen 130-420 flat; easel 50-200; whiteboard eraser 9-16; footrest 30-55
""",
    "reading matter": """
*book | book, paperback book, hardcover book, textbook, row of books 13-60 any; *magazine 20-33 any;
newspaper 26-62 any; brochure, leaflet, flyer 14-32 flat; comic | comic book 18-30 any; menu 18-42 any;
photo album 18-38
""",
    "recording": """
cd, dvd, disc | compact disc 11-13 any; dvd case, cd case 12-20 any; vinyl record, record 17-33 any;
cassette 9-20
""",
    "craft supply": """
yarn, wool | ball of yarn 7-22; thread | spool of thread 3-9; knitting needles 18-42 any; sewing kit 8-30;
pincushion 5-12; button | sewing button 1-4 any; ribbon 4-40 any; fabric | roll of fabric 30-160 any;
beads 2-20; pipe cleaners 14-32 any; paint palette 18-42 any; canvas | blank canvas 20-130 any;
wrapping paper 45-105; string, twine | ball of string 5-15
""",
    "tool, hand tool": """
*hammer 22-45; mallet 26-45; sledgehammer 65-98; *screwdriver 9-36 any; *wrench, spanner 10-46 any;
adjustable wrench 14-40 any; socket wrench, ratchet 13-42; pipe wrench 24-62; hex key, allen key 4-23 any;
*pliers 12-28 any; wire cutters 11-23 any; wire stripper 14-23 any; bolt cutters 35-95; tin snips 20-34;
*saw | hand saw 35-75 any; hacksaw 28-52 any; chisel 17-32; file, rasp | metal file tool 16-40 any;
hand plane | woodworking plane 14-48; axe, hatchet 32-95; crowbar 30-110;
*utility knife, box cutter 11-19 any; pocket knife, multitool 7-22; scraper, putty knife 15-28 any;
trowel 22-38; clamp 9-95; vise, vice | bench vise 18-52; anvil 22-75; *tape measure, measuring tape 5-12;
spirit level, level | spirit level 20-185 any; try square 14-62 any; calipers, caliper 16-36 any;
micrometer 11-21; staple gun 14-24; caulking gun 28-42; grease gun 28-48; *paintbrush 14-33 any;
paint roller 24-48; wire brush 18-32; sandpaper 9-30 flat; oil can 12-32; pump | bicycle pump 20-75;
car jack, jack | car jack 25-80; blowtorch 15-42
""",
    "tool, power tool": """
*drill, power drill | cordless drill 16-38; impact driver 14-26; circular saw 26-46; jigsaw tool 19-32;
miter saw 45-90; table saw 60-160; band saw 65-200; chainsaw 55-105; angle grinder, grinder 25-52;
bench grinder 28-55; sander 14-38; nail gun 24-45; heat gun 20-32; glue gun 12-26; soldering iron 16-28;
rotary tool 16-28; jackhammer 55-105
""",
    "machine, equipment": """
drill press 60-185; lathe 70-320; milling machine 90-260; cnc machine 60-380; 3d printer 30-90;
laser cutter 55-170; welder | welding machine 32-105; air compressor, compressor 38-160; generator 42-130;
pressure washer 40-105; shop vacuum 40-90; electric motor, motor 8-85; water pump 20-95; engine 45-140;
hydraulic press 80-240; cement mixer 95-160; hoist, winch 25-110; conveyor, conveyor belt 120-1200 wide;
robot arm | industrial robot arm 35-280; robot | mobile robot, humanoid robot 30-195;
gripper | robot gripper 9-32; control panel 18-190 any; emergency stop | emergency stop button 5-16;
storage tank, tank | storage tank 80-600; platform scale 35-160 any; floor scrubber 85-170;
charging station 25-190; transformer | power transformer 30-260
""",
    "laboratory equipment": """
multimeter 12-23; oscilloscope 24-48; power supply | bench power supply 14-45; breadboard 7-22 any;
microscope 25-58; telescope 45-165; beaker 6-22; conical flask 9-28; test tube 7-21; test tube rack 13-32;
pipette 14-34; petri dish 5-16 any; graduated cylinder 12-46; bunsen burner 11-19; centrifuge 24-70;
hot plate 17-42; fume hood 110-250; vial 3-10; pressure gauge, gauge 5-19; stopwatch 6-10; compass 5-13
""",
    "hardware, part": """
*screw 1-13 any; nail | steel nail 2-16 any; *bolt | steel bolt 2-22; nut | hex nut 0.8-6;
flat washer 0.8-7 any; hinge 4-16 any; bracket | metal bracket 4-36; spring | coil spring 2-32; gear 2-42;
bearing | ball bearing 2-22; pulley 4-32; valve 6-48; pipe fitting 3-22; drill bit 4-32 any;
saw blade 11-36 any; padlock, lock 4-13; bike lock 15-95; chain 15-220 any; rope 18-260 any;
strap | ratchet strap 12-220 any; bungee cord 15-105 any; cable tie, zip tie 9-42 any; carabiner 5-13;
caster | caster wheel 5-22; wheel 12-95; tire, tyre 45-125; hose 28-320 any;
air filter, filter | air filter 12-65; car battery 20-42; fuse 1.5-9; gasket, o-ring 1.5-32 any; knob 2-8;
doorstop 7-16; mousetrap 9-19
""",
    "material": """
plank, board, lumber | wooden plank 35-450 any; plywood | sheet of plywood 55-260 any;
wood block, offcut 5-42; metal sheet 28-260 any; metal rod, rod, bar | metal rod 18-320;
steel beam, beam 90-900; aluminum profile 18-320; house brick 18-26; cinder block 34-46;
tile | loose ceramic tile 9-65 any; cement bag 42-85; sandbag 40-85; foam | foam block 9-130;
tarp, tarpaulin 55-520 any; paint can, paint 9-36; duct tape 8-15; masking tape 7-15;
cable reel, spool 12-130; filament | spool of 3d printer filament 17-23
""",
    "warehouse equipment": """
*pallet | wooden pallet, pallet stacked with boxes 75-210 wide; pallet jack, pallet truck 115-195;
pallet rack, racking 180-1200; *parcel, package | shipping parcel 14-95; padded envelope 18-52 any;
*cart, trolley | utility cart, platform trolley 60-160; shopping cart 80-125; shopping basket 36-56;
hand truck, dolly 90-145; roll cage 140-205; barrel, oil drum 55-105; keg 35-65; jerrycan, fuel can 24-52;
gas cylinder, gas bottle 30-170; bulk container 95-135; bulk bag 85-210; shipping container 290-1250;
parts bin 9-52; stretch wrap | roll of stretch wrap 24-56; bubble wrap 22-160 any; packing tape 8-16;
tape gun 18-30; mailing tube 35-130; *ladder, stepladder 60-480; step stool 26-70; scaffolding 180-900;
ramp 70-520 any; *toolbox 28-72; tool chest 60-160; tool belt 30-115 any; pegboard 45-260 any;
sawhorse 60-125
""",
    "safety equipment": """
*fire extinguisher, extinguisher 28-78; fire hose 45-95; fire blanket 18-38 any;
fire hydrant, hydrant 50-110 tall; defibrillator 20-48; hard hat 24-34;
safety vest, high-visibility vest 45-85 any; safety glasses 13-20; ear defenders, earmuffs 15-25;
work gloves 19-36 any; respirator, dust mask 11-26; welding helmet 26-38; safety harness 38-125 any;
traffic cone 28-105 tall; barrier | safety barrier 85-420 any; bollard 55-135 tall; wet floor sign 50-80 any;
life jacket 42-75; stretcher 175-235; hospital bed 190-245; iv stand 140-230 tall
""",
    "garden tool": """
shovel, spade 75-160; rake 110-185; hoe 105-170; pitchfork 100-175; pruning shears, secateurs 16-28;
hedge trimmer 70-125; lawn mower 75-175; leaf blower 50-115; wheelbarrow 110-165; watering can 24-62;
sprinkler 12-48; hose reel 35-95
""",
    "outdoor furniture": """
parasol 160-340; picnic table 140-260 wide; swing 110-360; slide | playground slide 140-460;
bird feeder 16-52; shed 170-520; greenhouse 170-650; bike rack 65-420; street light, lamp post 280-1100 tall;
traffic light 65-160; parking meter 105-175; manhole cover 50-95 flat
""",
    "vehicle": """
*car, automobile 330-560 wide; van 420-720; truck, lorry 480-1700; bus 750-1500; *bicycle, bike 105-200;
motorcycle, motorbike 165-255; scooter | kick scooter, electric scooter 70-135; tricycle 55-115;
forklift 190-420; scissor lift 170-330; tractor 260-560; excavator 330-1100; trailer 190-1400;
golf cart 220-330; boat 240-1300; kayak, canoe 240-560
""",
}
