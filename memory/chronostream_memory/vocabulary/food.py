"""Food and drink, by kind. `nouns.py` explains the notation."""

FOOD = {
    "fruit, food": """
*apple 5.5-11; *banana 12-26; *orange | orange fruit 6-11; tangerine, mandarin, clementine 4.5-7.5;
*lemon 5.5-11; lime | lime fruit 4-7.5; grapefruit 9-15; *pear 7-14; *peach, nectarine 5.5-10; plum 4-7;
apricot 3.5-6; *grape | bunch of grapes 9-26; strawberry 2.5-6; cherry 1.5-5; blueberry | blueberries 1-13;
raspberry | raspberries 1.5-13; kiwi | kiwi fruit 5-8.5; mango 8-16; pineapple 18-38; melon 13-26;
watermelon 20-48; pomegranate 7-12; coconut 10-20; avocado 7-14; fig 4-8; papaya 14-34
""",
    "vegetable, food": """
*tomato 3-10; *potato 5-15; sweet potato 10-24; *onion 5-11; garlic 4-8; *carrot 11-28; cucumber 14-38;
zucchini, courgette 14-32; eggplant, aubergine 13-28; pepper, bell pepper | bell pepper 7-14;
chili | chili pepper 4-17; broccoli 10-24; cauliflower 13-26; cabbage 13-28; lettuce 13-32; spinach 10-32;
celery 22-50; leek 25-60; asparagus 15-28; corn | corn on the cob 14-28; mushroom 3-12; pumpkin, squash 14-55;
radish 2.5-14; beetroot, beet 5-13; ginger | ginger root 5-17; green beans 8-24; herbs | fresh herbs 9-32
""",
    "food": """
*bread, loaf | loaf of bread 14-42; baguette 35-75; bread roll, bun 7-16; toast | slice of toast 9-16 any;
bagel 8-13; croissant 10-19; pretzel 7-20; muffin, cupcake 5-11; donut, doughnut 7-12; *cake 9-36; pie 12-32;
pancake 10-28 any; waffle 9-22 any; *sandwich 9-30; burger, hamburger 8-15; hot dog 13-24; pizza 14-45 any;
burrito, wrap | burrito 12-26; taco 11-20; sushi 3-28; salad | bowl of salad 13-32; soup | bowl of soup 11-26;
fries | french fries 8-24; *egg 4.5-7.5; *cheese 6-26; butter 7-15; yogurt | pot of yogurt 6-15; sausage 8-32;
ham 10-30 any; meat, steak | raw meat 9-32; roast chicken 18-34; ice cream 7-22;
*cereal, cereal box | box of cereal 20-38; pasta | packet of pasta 14-34; rice | bag of rice 14-45;
noodles | instant noodles 9-18; flour | bag of flour 14-34; sugar | bag of sugar 10-24;
oats | tub of oats 13-28; jam | jar of jam 7-14; honey | jar of honey 7-18;
peanut butter | jar of peanut butter 8-17; pickles | jar of pickles 9-20; ketchup | bottle of ketchup 13-26;
mustard | bottle of mustard 9-23; mayonnaise | jar of mayonnaise 9-22; sauce | bottle of sauce 11-27;
oil, olive oil | bottle of cooking oil 18-34; vinegar | bottle of vinegar 16-31;
spice, spice jar | spice jar 6-15; tuna | can of tuna 6-11; pet food | bag of pet food 18-75;
baby food | jar of baby food 5-11
""",
    "snack, food": """
*chips, crisps, potato chips | bag of potato chips, tube of potato chips 9-38; cookie, biscuit 4-12 any;
cookie packet | packet of cookies 12-30; cracker | box of crackers 12-28; *chocolate, chocolate bar 8-22 any;
candy, sweets 2-24; snack bar, granola bar 9-17 any; chewing gum, gum | pack of chewing gum 5-11;
lollipop 7-17; popcorn 10-30; nuts 5-24
""",
    "drink, beverage": """
*water bottle, water | bottle of water, reusable water bottle 15-36;
*soda can, soda, drink can, soft drink | soda can, can of soft drink, energy drink can 8-18;
soda bottle | bottle of soda 18-37; *milk carton, milk | carton of milk 9-29; milk jug, milk bottle 16-32;
*juice carton, juice, juice box | carton of juice, small juice box 8-29; juice bottle 13-32;
*wine bottle, wine 27-36; beer bottle, beer 19-29; beer can 11-18; liquor bottle, whiskey 19-36;
coffee | bag of coffee, jar of instant coffee 9-28; tea | box of tea bags 7-21; tea bag 4-9 any;
coffee capsule 3-6; baby bottle 11-23
""",
}
